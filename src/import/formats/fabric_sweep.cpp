// iblinkinfo and ibqueryerrors, from rdma-core's infiniband-diags. Both sweep a whole InfiniBand
// fabric, and `ibqueryerrors -r` prints a port's link as iblinkinfo does.

#include "import/formats.hpp"
#include "logs/pattern.hpp"

namespace gpuvet::importer {
namespace {

using logs::Found;
using logs::Pattern;

constexpr std::size_t most_fabric_ports = 200'000;

int whole_number_in(const Found& found, std::string_view group) {
  return parse_number<int>(found[group]).value_or(0);
}

/// From `12 7[ ] ==( 4X 106.25 Gbps Active/ LinkUp)==> 31 1[ ] "gpu07 mlx5_2" (Could be 4X )`.
/// With -l, each end's GUID and the first end's name are in the line too.
std::optional<FabricPort> parse_link(std::string_view line) {
  static const Pattern link(
      R"re((?:(?P<guid>0x[0-9a-f]+) )?(?:"(?P<node>[^"]*)" )?(?P<lid>\d+) (?P<number>\d+)\[[ \d]*\] ==\( ?)re"
      R"re((?:(?P<lanes>\d+)X (?:(?P<gbps>[\d.]+) Gbps)?.*?)?(?P<state>Down|Initialize|Armed|Active)/.*?\)==>)re"
      R"re((?: 0x[0-9a-f]+)?(?: (?P<far_lid>\d+) (?P<far_number>\d+))? ?(?:\[[ \d]*\] "(?P<far>.*)" \((?P<more>.*)\)|"Port not))re");
  const auto found = link.find(line);
  if (!found) return std::nullopt;
  FabricPort port{.node = std::string(trim((*found)["node"])),
                  .number = whole_number_in(*found, "number"),
                  .guid = parse_guid((*found)["guid"]),
                  .lid = whole_number_in(*found, "lid"),
                  .state = (*found)["state"] == "Active" ? PortState::active : PortState::init,
                  .lanes = whole_number_in(*found, "lanes"),
                  .could_be = std::string(trim((*found)["more"])),
                  .far_node = std::string((*found)["far"]),
                  .far_number = whole_number_in(*found, "far_number"),
                  .far_lid = whole_number_in(*found, "far_lid")};
  if ((*found)["state"] == "Down") port.state = PortState::down;
  port.rate_gbps = port.lanes * parse_figure((*found)["gbps"]).value_or(0);
  return port;
}

class IblinkinfoReader : public FormatReader {
 public:
  explicit IblinkinfoReader(Pieces& pieces) : pieces_(pieces) {}

  bool read(std::string_view line) override {
    static const Pattern heading(
        R"((?-i)^(?:Switch: (?P<guid>0x[0-9a-f]+)|CA:|Router:) (?P<node>.*):$)");
    if (const auto found = heading.find(line)) {
      node_ = {.node = std::string((*found)["node"]), .guid = parse_guid((*found)["guid"])};
      return true;
    }
    if (!contains(line, "] ==(") || contains(line, "Link info")) return false;
    std::optional<FabricPort> port = parse_link(line);
    if (!port) {
      piece_.mark_cut(Check::nic, "in a link");
      return true;
    }
    if (port->node.empty()) port->node = node_.node;
    if (port->guid.empty()) port->guid = node_.guid;
    check_limit(piece_.seen.fabric_ports.size() + 1, most_fabric_ports, "ports of a fabric");
    piece_.seen.fabric_ports.push_back(std::move(*port));
    return true;
  }

  void finish() override {
    if (!piece_.seen.fabric_ports.empty() || !piece_.seen.skipped.empty())
      pieces_.add(std::move(piece_));
  }

 private:
  Pieces& pieces_;
  Piece piece_{"iblinkinfo"};
  FabricPort node_;  ///< of the last heading
};

/// The counters that tell of a cable, with their names in sysfs. The others tell of congestion or
/// of routing.
constexpr auto cable_counters = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"SymbolErrorCounter", "symbol_error"},
    {"LinkErrorRecoveryCounter", "link_error_recovery"},
    {"LinkDownedCounter", "link_downed"},
    {"PortRcvErrors", "port_rcv_errors"},
    {"LocalLinkIntegrityErrors", "local_link_integrity_errors"},
    {"ExcessiveBufferOverrunErrors", "excessive_buffer_overrun_errors"},
});

class IbqueryerrorsReader : public FormatReader {
 public:
  explicit IbqueryerrorsReader(Pieces& pieces) : pieces_(pieces) {}

  bool read(std::string_view line) override {
    static const Pattern heading(R"re((?-i)^Errors for (?:0x[0-9a-f]+ )?"(?P<node>.*)"$)re");
    static const Pattern counts(R"((?-i)^GUID (?P<guid>0x[0-9a-f]+) port (?P<number>\d+|ALL):)");
    static const Pattern total(R"((?-i)\b[1-9]\d* ports checked, \d+ ports have errors)");
    static const Pattern unread(R"((?-i)(?P<ports>\d+) PMA query failures)");
    std::vector<FabricPort>& ports = piece_.seen.fabric_ports;
    if (const auto found = heading.find(line)) {
      node_ = (*found)["node"];
    } else if (const auto port = counts.find(line)) {
      if ((*port)["number"] != "ALL") add_port(*port, line);
    } else if (const auto link = ports.empty() || !contains(line, "Link info") ? std::nullopt
                                                                               : parse_link(line)) {
      FabricPort& own = ports.back();
      std::tie(own.lid, own.far_node, own.far_number, own.far_lid) =
          std::tie(link->lid, link->far_node, link->far_number, link->far_lid);
    } else if (total.occurs_in(line)) {
      // With no error anywhere, the tool lists no port. One without a name then stands for them
      // all.
      if (ports.empty()) ports.emplace_back();
    } else if (const auto failures = unread.find(line)) {
      piece_.leave_unjudged(Check::nic,
                            fmt::format("ibqueryerrors could not read the counters of {} ports",
                                        (*failures)["ports"]));
    } else {
      return contains(line, "bad nodes found") || contains(line, "Thresholds:") ||
             contains(line, "Suppressed:");
    }
    return true;
  }

  void finish() override {
    if (!piece_.seen.fabric_ports.empty()) pieces_.add(std::move(piece_));
  }

 private:
  void add_port(const Found& found, std::string_view line) {
    check_limit(piece_.seen.fabric_ports.size() + 1, most_fabric_ports, "ports of a fabric");
    FabricPort& port = piece_.seen.fabric_ports.emplace_back(
        FabricPort{node_, whole_number_in(found, "number"), parse_guid(found["guid"])});
    for (const auto& [printed, name] : cable_counters) {
      std::string_view value = after(line, fmt::format("[{} == ", printed));
      if (const auto count =
              parse_number<std::uint64_t>(value.substr(0, value.find_first_of(" ]"))))
        port.errors[std::string(name)] = *count;
    }
  }

  Pieces& pieces_;
  Piece piece_{"ibqueryerrors"};
  std::string node_;
};

}  // namespace

Format iblinkinfo_format() {
  return {"iblinkinfo", R"((?-i)\] +==\(|Switch: 0x|\bCA: [^'].*:$)", open_reader<IblinkinfoReader>,
          short_patience};
}

Format ibqueryerrors_format() {
  return {"ibqueryerrors", R"((?-i)Errors for (?:0x|")|GUID 0x[0-9a-f]+ port |bad nodes found)",
          open_reader<IbqueryerrorsReader>, short_patience};
}

}  // namespace gpuvet::importer
