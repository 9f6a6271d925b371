#include "judge/ports.hpp"

#include "expect/policy.hpp"
#include "logs/matcher.hpp"
#include "model/rdma.hpp"
#include "model/values/text.hpp"

namespace gpuvet::judge {
namespace {

/// Linux describes an adapter to the fabric as "HOST DEVICE".
bool describes(const std::string& node, const Machine& machine, const Nic& port) {
  return node == fmt::format("{} {}", split(machine.host, '.').front(), port.name);
}

std::string far_end_of(const Machine& machine, const Nic& port,
                       std::span<const FabricPort> fabric) {
  for (const FabricPort& listed : fabric) {
    if (listed.far_number == 0) continue;
    if (is_same_port(listed, machine, port))
      return name_fabric_port(listed.far_node, listed.far_number, listed.far_lid);
    if (describes(listed.far_node, machine, port))
      return name_fabric_port(listed.node, listed.number, listed.lid);
  }
  return {};
}

}  // namespace

std::string state_rises(const NicState& change) {
  std::vector<std::string> rises;
  rises.reserve(change.errors.size());
  for (const auto& [name, rise] : change.errors)
    rises.push_back(fmt::format("{} by {}", name, rise));
  return printable(fmt::format("{}", fmt::join(rises, ", ")));
}

Severity severity_of_rises(const NicState& change, Seconds watched) {
  Severity worst = Severity::info;
  for (const auto& [name, rise] : change.errors) {
    const CounterKind kind = kind_of_counter(name);
    if (kind == CounterKind::fatal) return Severity::fail;
    // InfiniBand allows 120 wrong symbols an hour. A busy RoCE network drops a packet now and then.
    const double allowed_a_minute = kind == CounterKind::resent ? 60 : 2;
    if (kind == CounterKind::recovery || expect::too_many(rise, allowed_a_minute, watched))
      worst = Severity::warn;
  }
  return worst;
}

bool shows_own_link(const NicState& change) {
  return std::ranges::any_of(change.errors, [](const auto& each) {
    return kind_of_counter(each.first) != CounterKind::resent;
  });
}

void add_meaning_of_status(Finding& finding, const Failure& failure) {
  const std::optional<logs::Match> status = logs::read_error(failure.message);
  if (status && !status->signature->symptom)
    finding.other_causes.push_back(status->signature->cause);
}

std::string name_fabric_port(const std::string& node, int number, int lid) {
  return fmt::format("port {} of {}{}", number, node.empty() ? "a switch" : quote(node),
                     lid > 0 ? fmt::format(" (LID {})", lid) : "");
}

bool is_same_port(const FabricPort& listed, const Machine& machine, const Nic& own) {
  if (!listed.guid.empty() && !own.guid.empty()) return listed.guid == own.guid;
  return listed.node == own.name || describes(listed.node, machine, own);
}

void name_switch_ports(Finding& finding, const Machine& machine,
                       std::span<const FabricPort> fabric) {
  constexpr std::size_t most = 4;
  if (finding.severity == Severity::info || finding.nics.size() > most ||
      contains(finding.evidence, " (LID "))
    return;
  for (const std::string& name : finding.nics) {
    const Nic* port = find_port(machine, name);
    const std::string far_end = port == nullptr ? "" : far_end_of(machine, *port, fabric);
    if (!far_end.empty())
      finding.evidence += fmt::format(" The cable of {} ends at {}.", printable(name), far_end);
  }
}

}  // namespace gpuvet::judge
