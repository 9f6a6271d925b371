// Nothing says which ports are meant to be in use. But adapters of one model come in numbers that
// fit the GPUs: one for each, or for each two or four.

#include "judge/rules.hpp"
#include "judge/wording.hpp"

namespace gpuvet::judge {
namespace {

using Ports = std::vector<const Nic*>;

bool is_active(const Nic* nic) { return nic->state == PortState::active; }

Ports those(Ports ports, const std::function<bool(const Nic*)>& wanted) {
  std::erase_if(ports, std::not_fn(wanted));
  return ports;
}

/// What is meant to work as a whole: a card, or each port where most cards have two cabled.
class Units {
 public:
  explicit Units(const Ports& active) {
    if (active.size() * 2 > count(active) * 3) by_port_ = true;
  }

  /// The ports of one card differ only in the function, which ends the address.
  std::string of(const Nic* nic) const {
    if (nic->card && !by_port_) return std::to_string(*nic->card);
    return by_port_ || nic->address.empty() ? nic->name
                                            : nic->address.substr(0, nic->address.find('.'));
  }

  std::size_t count(const Ports& ports) const {
    std::set<std::string> units;
    for (const Nic* nic : ports) units.insert(of(nic));
    return units.size();
  }

 private:
  bool by_port_ = false;
};

Cause dead_link() {
  return {"The cable, its transceiver or the switch's port has failed, or is unplugged.",
          "reseat or replace the cable, and look at that port of the switch; `ibstat` and "
          "`mlxlink` show more.",
          Confidence::likely};
}

Cause slow_link() {
  return {"The link trained with fewer lanes or at a lower speed, most often through a bad cable.",
          "reseat or replace the cable, and check the speed that the switch's port is set to.",
          Confidence::likely};
}

class NicRules {
 public:
  explicit NicRules(Inquiry& inquiry) : inquiry_(inquiry) {
    // A pod can be given nothing but virtual functions.
    const std::vector<Nic>& nics = inquiry.machine().nics;
    const bool all_virtual = std::ranges::all_of(nics, &Nic::virtual_function);
    for (const Nic& nic : nics) {
      if (!nic.virtual_function || (all_virtual && is_active(&nic))) ports_.push_back(&nic);
    }
  }

  void apply() {
    hold_to_file();
    std::map<std::pair<NicKind, std::string>, Ports> by_model;
    for (const Nic* nic : ports_) {
      by_model[{nic->kind, nic->model}].push_back(nic);
      judge_changes(*nic);
    }
    for (const auto& [model, like] : by_model) {
      const Ports active = those(like, is_active);
      judge_inactive(like, active);
      judge_rates(active);
      for (const Nic* nic : active) judge_pcie(*nic, active);
    }
    sum_up();
  }

 private:
  void add(Code code, Severity severity, const Ports& ports, std::string evidence,
           const Cause& cause, std::optional<Reference> reference = {}) {
    Finding finding{.severity = severity, .evidence = std::move(evidence), .reference = reference};
    for (const Nic* nic : ports) {
      if (severity == Severity::info || told_.emplace(code, nic).second)
        finding.nics.push_back(nic->name);
    }
    if (ports.empty() || !finding.nics.empty())
      inquiry_.add(code, with_causes(std::move(finding), {cause}));
  }

  std::size_t gpu_count() const {
    return inquiry_.machine().gpus.size() + inquiry_.machine().unseen.size();
  }

  /// For `odd` units beside `good` ones of their model; empty when machines are built that way.
  std::optional<Severity> weigh(std::size_t good, std::size_t odd) const {
    // Pasted evidence may not show the GPUs, and most machines have one adapter for each.
    const bool guessed = inquiry_.imported() && gpu_count() == 0;
    const std::size_t gpus = guessed ? good + odd : gpu_count();
    if (good == 0 || odd == 0 || good >= gpus) return std::nullopt;
    if (gpus % good != 0 && good > odd) return guessed ? Severity::warn : Severity::fail;
    return good + odd >= std::max<std::size_t>(gpus, 4) ? std::optional(Severity::warn)
                                                        : std::nullopt;
  }

  void hold_to_file() {
    const expect::Overrides& file = inquiry_.overrides();
    const Ports active = those(ports_, is_active);
    // A rate alone is for the commonest model, and not for a management port.
    std::ptrdiff_t commonest = 1;
    for (const Nic* nic : active)
      commonest = std::max(commonest, std::ranges::count(active, nic->model, &Nic::model));
    const auto wanted = static_cast<std::size_t>(
        file.nics.value_or(file.nic_gbps ? static_cast<int>(commonest) : 0));
    const Ports slow =
        those(active, [&](const Nic* nic) { return nic->rate_gbps < file.nic_gbps; });
    if (active.size() < wanted) {
      const auto has_active_twin = [&](const Nic* nic) {
        return std::ranges::count(active, nic->model, &Nic::model) > 0;
      };
      add(Code::nic_down, Severity::fail,
          those(ports_, [&](const Nic* nic) { return !is_active(nic) && has_active_twin(nic); }),
          fmt::format("The machine has {}, and the --expect file asks for {}.",
                      counted(active.size(), "active RDMA port"), wanted),
          dead_link(), Reference::expect);
    } else if (active.size() - slow.size() < wanted) {
      add(Code::nic_slow, Severity::fail, slow,
          fmt::format("It runs at {:g} Gb/s, and the --expect file asks for {}.",
                      slow.front()->rate_gbps.value_or(0), file.nic_gbps.value_or(0)),
          slow_link(), Reference::expect);
    }
  }

  void judge_inactive(const Ports& like, const Ports& active) {
    // Cards that the file does not ask for may be left unused.
    if (inquiry_.overrides().nics) return;
    const Units units(active);
    const Ports dead = those(like, [&](const Nic* nic) {
      return nic->state != PortState::unknown &&
             std::ranges::none_of(
                 active, [&](const Nic* other) { return units.of(other) == units.of(nic); });
    });
    const Ports unmanaged =
        those(like, [](const Nic* nic) { return nic->state == PortState::init; });
    const Cause no_manager{
        "The link is up, and no subnet manager has set the port up.",
        "start a subnet manager (opensm) on the fabric, or add the port to its partition.",
        Confidence::likely};
    if (const auto severity = weigh(units.count(active), units.count(dead))) {
      add(Code::nic_down, *severity, dead,
          fmt::format("It is {}, while {} of its model are active.", name_of(dead.front()->state),
                      counted(active.size(), "port")),
          dead == unmanaged ? no_manager : dead_link(), Reference::siblings);
    }
    if (!unmanaged.empty())
      add(Code::nic_down, Severity::warn, unmanaged, "It is stuck in the state 'init'.",
          no_manager);
    const Ports fallen = those(like, [&](const Nic* nic) {
      return nic->state == PortState::down && counts_of(*nic, true)["link_downed"] > 0;
    });
    if (!fallen.empty())
      add(Code::nic_down, units.count(active) >= gpu_count() ? Severity::info : Severity::warn,
          fallen,
          "It is down, and its counters show that it has been up since the machine started.",
          dead_link());
  }

  void judge_rates(const Ports& active) {
    if (active.empty() || inquiry_.overrides().nic_gbps) return;
    const double best =
        (*std::ranges::max_element(active, {}, &Nic::rate_gbps))->rate_gbps.value_or(0);
    const Ports slow =
        those(active, [&](const Nic* nic) { return nic->rate_gbps.value_or(best) < best; });
    const Ports fast = those(active, [&](const Nic* nic) { return !has(slow, nic); });
    const Units units(active);
    if (const auto severity = weigh(units.count(fast), units.count(slow))) {
      add(Code::nic_slow, *severity, slow,
          fmt::format("It runs at {:g} Gb/s, while {} of its model run at {:g}.",
                      slow.front()->rate_gbps.value_or(0), counted(fast.size(), "port"), best),
          slow_link(), Reference::siblings);
    }
  }

  void judge_pcie(const Nic& nic, const Ports& like) {
    const auto carries = [](const Nic* each) {
      return each->pcie ? nominal_rate(*each->pcie).gbps * 8 : 0;
    };
    if (!nic.pcie || nic.pcie == nic.pcie_maximum || carries(&nic) >= nic.rate_gbps.value_or(0))
      return;
    const std::size_t better =
        those(like, [&](const Nic* other) { return carries(other) > carries(&nic); }).size();
    // A guest can be shown a link that the hypervisor made up.
    if (better == 0 && inquiry_.in_guest()) return;
    add(Code::nic_slow, weigh(better, like.size() - better).value_or(Severity::warn), {&nic},
        fmt::format("Its PCIe link is {}, which carries {:.0f} of its port's {:g} Gb/s.",
                    to_string(*nic.pcie), carries(&nic), nic.rate_gbps.value_or(0)),
        {"The adapter's PCIe link trained low, or its slot is too small for it.",
         "power-cycle the machine, and reseat the adapter or move it to a full slot.",
         Confidence::likely});
  }

  const NicState* state_of(const Nic& nic, bool first) const {
    const std::vector<HostState>& states = inquiry_.seen().host_states;
    if (states.empty()) return nullptr;
    const std::vector<NicState>& nics = (first ? states.front() : states.back()).nics;
    const auto found = std::ranges::find(nics, nic.name, &NicState::name);
    return found == nics.end() ? nullptr : &*found;
  }

  std::map<std::string, std::uint64_t> counts_of(const Nic& nic, bool first) const {
    const NicState* state = state_of(nic, first);
    return state != nullptr ? state->errors : std::map<std::string, std::uint64_t>{};
  }

  void judge_changes(const Nic& nic) {
    const NicState* last = state_of(nic, false);
    if (!is_active(&nic) || last == nullptr) return;
    if (last->state != PortState::active)
      return add(Code::nic_down, Severity::fail, {&nic}, "It went down during the run.",
                 dead_link());
    const std::vector<HostState>& states = inquiry_.seen().host_states;
    const Seconds watched{states.back().seconds.value_or(0) - states.front().seconds.value_or(0)};
    Severity worst = Severity::info;
    std::vector<std::string> rises;
    for (const auto& [name, before] : counts_of(nic, true)) {
      const std::uint64_t after = counts_of(nic, false)[name];
      if (after <= before) continue;
      rises.push_back(fmt::format("{} by {}", name, after - before));
      // InfiniBand allows 120 wrong symbols an hour. Each of the others stops the link's traffic.
      const bool corrected = name == "symbol_error" || name == "port_rcv_errors";
      if (!corrected || too_many(after - before, 2, watched))
        worst = std::max(
            worst, corrected || name == "link_error_recovery" ? Severity::warn : Severity::fail);
    }
    if (rises.empty()) return;
    add(Code::nic_errors, worst, {&nic},
        fmt::format("Its counters rose during the run: {}.", fmt::join(rises, ", ")),
        {"The signal on its cable is poor.",
         "clean and reseat both ends of the cable. If the counts keep rising, replace it.",
         Confidence::likely});
  }

  void sum_up() {
    const Ports active = those(ports_, is_active);
    if (!ports_.empty() && active.empty() && told_.empty()) {
      // Whoever pastes the ports' state expects them to work.
      add(Code::nic_down,
          inquiry_.imported() && !has(inquiry_.request().checks, Check::nic) ? Severity::warn
                                                                             : Severity::info,
          {}, "No RDMA port is active.",
          {"The machine is not cabled to a fabric, or its switch is off.",
           "if it should be, check the cables, and put \"nics\" in an --expect file."});
    }
    if (!active.empty() && inquiry_.machine().gpu_direct == GpuDirect::none) {
      add(Code::no_gpu_direct, Severity::info, {},
          "The driver offers no dma-buf, and no peermem module is loaded.",
          {"Traffic between nodes has to go through the host's memory.",
           "install NVIDIA's open kernel modules, or run `sudo modprobe nvidia-peermem`.",
           Confidence::likely});
    }
    std::map<double, std::size_t> by_rate;
    for (const Nic* nic : active) {
      if (std::ranges::none_of(told_, [&](const auto& each) { return each.second == nic; }))
        ++by_rate[nic->rate_gbps.value_or(0)];
    }
    for (const auto& [rate, count] : by_rate)
      inquiry_.prove(
          {Check::nic,
           {},
           fmt::format("{} active at {:g} Gb/s; nothing was sent", counted(count, "port"), rate)});
  }

  Inquiry& inquiry_;
  Ports ports_;
  std::set<std::pair<Code, const Nic*>> told_;
};

}  // namespace

void find_nic_faults(Inquiry& inquiry) {
  const std::vector<HostState>& states = inquiry.seen().host_states;
  const bool read = inquiry.imported()
                        ? !states.empty() && !states.front().nics.empty()
                        : has(inquiry.request().checks, Check::nic) && !states.empty();
  if (read) NicRules(inquiry).apply();
}

}  // namespace gpuvet::judge
