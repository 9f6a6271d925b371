// The cables of a fabric, as iblinkinfo, ibqueryerrors and mlxlink show them.

#include "judge/ports.hpp"
#include "judge/rules.hpp"
#include "judge/wording.hpp"
#include "logs/pattern.hpp"
#include "model/values/statistics.hpp"

namespace gpuvet::judge {
namespace {

/// The tools give totals since the counters were cleared, and a host's reboot takes its link down
/// too. So only counts from these on say anything. For symbols it is InfiniBand's limit for an
/// hour.
std::uint64_t telling_count(std::string_view counter) {
  if (kind_of_counter(counter) == CounterKind::corrected) return 120;
  return counter == "link_downed" || counter == "link_error_recovery" ? 10 : 1;
}

/// The host and the device in a description such as "gpu07 mlx5_2" or "gpu07 HCA-3".
std::optional<logs::Found> adapter_described(const std::string& node) {
  static const logs::Pattern adapter(
      R"((?-i)^(?:(?P<host>[\w.-]+) )?(?P<device>(?:mlx|ib)\w+|HCA-\d+)$)");
  return adapter.find(node);
}

class CableRules {
 public:
  explicit CableRules(Inquiry& inquiry) : inquiry_(inquiry), ports_(inquiry.seen().fabric_ports) {
    std::vector<double> rates;
    for (const FabricPort& port : ports_) {
      if (port.far_number > 0) linked_.try_emplace({port.guid, port.number}, &port);
      if (port.rate_gbps > 0 && is_first_end(port)) rates.push_back(port.rate_gbps);
      if (port.state == PortState::active) ++active_;
    }
    links_ = rates.size();
    if (!rates.empty()) usual_gbps_ = middle_item(std::move(rates));
    told_.clear();
  }

  void apply() {
    for (const FabricPort& port : ports_) {
      judge_counters(port);
      if (port.far_number > 0 && port.state != PortState::unknown && !is_first_end(port)) continue;
      judge_state(port);
      judge_rate(port);
    }
    for (auto& [kind, alike] : findings_) {
      if (alike.more > 0)
        alike.finding.evidence += fmt::format(" {} more are like it.", alike.more);
      inquiry_.add_with_own_hosts(std::get<Code>(kind), std::move(alike.finding));
    }
    if (links_ > 0)
      inquiry_.prove(
          {Check::nic,
           {},
           fmt::format("{} up, most at {:g} Gb/s", counted(links_, "cable"), usual_gbps_)});
  }

 private:
  using End = std::tuple<std::string_view, int, int>;

  /// iblinkinfo lists a cable from both its ends, and only the first that is asked about counts.
  bool is_first_end(const FabricPort& port) {
    const End own{port.node, port.lid, port.number};
    const End far{port.far_node, port.far_lid, port.far_number};
    return told_.emplace(std::min(own, far), std::max(own, far)).second;
  }

  /// The port with its far end, which another tool's output may give.
  const FabricPort& with_far_end(const FabricPort& port) const {
    const auto found = port.guid.empty() ? linked_.end() : linked_.find({port.guid, port.number});
    return port.far_number > 0 || found == linked_.end() ? port : *found->second;
  }

  static std::string name_cable(const FabricPort& port) {
    if (port.far_number > 0)
      return fmt::format("The cable between {} and {}",
                         name_fabric_port(port.node, port.number, port.lid),
                         name_fabric_port(port.far_node, port.far_number, port.far_lid));
    if (!port.guid.empty())
      return "The cable at " + name_fabric_port(port.node, port.number, port.lid);
    return fmt::format("The cable{}{}", port.node.empty() ? "" : " of " + quote(port.node),
                       port.cable_serial.empty()
                           ? ""
                           : ", with the serial number " + quote(port.cable_serial) + ",");
  }

  /// A large fabric can have hundreds of faults of a kind, and the first few tell the story.
  void add(Code code, Severity severity, const FabricPort& port, const std::string& symptom,
           const Cause& cause) {
    constexpr std::size_t most_of_a_kind = 16;
    const FabricPort& cable = with_far_end(port);
    for (const Nic& own : inquiry_.machine().nics) {
      if (inquiry_.found_on_port(code, own.name) && is_cable_of(cable, own)) return;
    }
    Finding finding = with_causes(
        {.severity = severity, .evidence = fmt::format("{} {}", name_cable(cable), symptom)},
        {cause});
    for (const std::string* node : {&cable.node, &cable.far_node}) {
      const auto adapter = adapter_described(*node);
      if (!adapter || !finding.nics.empty()) continue;
      if (!(*adapter)["host"].empty()) finding.hosts = {std::string((*adapter)["host"])};
      finding.nics = {std::string((*adapter)["device"])};
    }
    const std::size_t place = std::min(counts_[{code, severity}]++, most_of_a_kind - 1);
    const auto [known, fresh] =
        findings_.try_emplace({code, severity, place}, Alike{std::move(finding)});
    if (!fresh) ++known->second.more;
  }

  bool is_cable_of(const FabricPort& cable, const Nic& own) const {
    return std::ranges::any_of(ports_, [&](const FabricPort& each) {
      const bool is_an_end =
          &each == &cable || (each.far_number == cable.number && each.far_lid == cable.lid &&
                              each.far_node == cable.node);
      return is_an_end && is_same_port(each, inquiry_.machine(), own);
    });
  }

  void judge_state(const FabricPort& port) {
    if (port.state == PortState::init) {
      add(Code::nic_down, Severity::warn, port, "has a link, which is stuck in the state 'init'.",
          advice("no-subnet-manager", Confidence::likely));
      return;
    }
    // Switches and machines have ports to spare, but whoever pastes so few expects them to work.
    const bool expected = ports_.size() < 4 || (port.guid.empty() && active_ < 4);
    const bool left_out =
        contains(lower_case(port.complaint), "unplugged") || contains(port.complaint, "by command");
    const std::string complaint =
        port.complaint.empty() ? "" : fmt::format(" The adapter says {}.", quote(port.complaint));
    if (port.state == PortState::down && (expected || (!port.complaint.empty() && !left_out))) {
      add(Code::nic_down, Severity::warn, port, "has no link." + complaint,
          advice("cable-dead", Confidence::likely));
    } else if (port.state == PortState::down) {
      inquiry_.note("Ports that are down were taken for unused ones.");
    } else if (!port.complaint.empty() && !has_high_error_rate(port)) {
      add(Code::nic_errors, Severity::warn, port, "has a link." + complaint,
          advice("cable-poor-signal", Confidence::likely));
    }
  }

  /// "Could be" alone is no fault, since a whole fabric can be set or cabled to run below what its
  /// ports allow. Nor is a lower rate alone, since storage has slower adapters.
  void judge_rate(const FabricPort& port) {
    constexpr std::size_t fewest_links = 3;
    if (port.state != PortState::active || port.rate_gbps <= 0) return;
    const bool could_be_faster =
        contains(port.could_be, "Could be") && !contains(lower_case(port.could_be), "undefined");
    const bool slower = port.rate_gbps < usual_gbps_;
    if (!(slower && (could_be_faster || port.lanes == 1)) &&
        !(could_be_faster && links_ < fewest_links))
      return;
    add(Code::nic_slow,
        slower && could_be_faster && links_ >= fewest_links ? Severity::fail : Severity::warn, port,
        fmt::format(
            "runs at {:g} Gb/s on {}{}.{}", port.rate_gbps,
            counted(static_cast<std::size_t>(port.lanes), "lane"),
            slower ? fmt::format(", while most run at {:g}", usual_gbps_) : "",
            could_be_faster ? fmt::format(" iblinkinfo says {}.", quote(port.could_be)) : ""),
        advice("port-trained-slow", Confidence::likely));
  }

  /// InfiniBand and Ethernet both allow one wrong bit in 10^12.
  static bool has_high_error_rate(const FabricPort& port) {
    return port.state == PortState::active && port.bit_error_rate > 1e-12;
  }

  void judge_counters(const FabricPort& port) {
    std::vector<std::string> counts;
    if (has_high_error_rate(port))
      counts.push_back(fmt::format("a bit error rate of {:.0e} after correction",
                                   port.bit_error_rate.value_or(0)));
    for (const auto& [name, count] : port.errors) {
      if (count >= telling_count(name))
        counts.push_back(fmt::format("{} at {}", printable(name), count));
    }
    if (counts.empty()) return;
    add(Code::nic_errors, Severity::warn, port,
        fmt::format("shows {}, since its counters were cleared.", fmt::join(counts, " and ")),
        advice("cable-has-counted-errors"));
  }

  struct Alike {
    Finding finding;
    std::size_t more = 0;
  };

  Inquiry& inquiry_;
  const std::vector<FabricPort>& ports_;
  std::map<std::pair<std::string_view, int>, const FabricPort*> linked_;  ///< by GUID and number
  std::set<std::pair<End, End>> told_;
  std::size_t links_ = 0;
  std::size_t active_ = 0;
  double usual_gbps_ = 0;
  std::map<std::pair<Code, Severity>, std::size_t> counts_;
  std::map<std::tuple<Code, Severity, std::size_t>, Alike> findings_;
};

}  // namespace

void find_bad_cables(Inquiry& inquiry) { CableRules(inquiry).apply(); }

}  // namespace gpuvet::judge
