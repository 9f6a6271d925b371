#include <utility>

#include "fleet/node_selection.hpp"
#include "judge/verdict.hpp"
#include "model/tables/codes.hpp"
#include "model/values/dates.hpp"

namespace gpuvet::fleet {
namespace {

/// Whether only the report on all nodes has this finding. The nodes' own findings and the outliers
/// can be found again from the nodes' reports, but these and a later gpuvet's findings cannot.
bool only_fleet_report_has(const Finding& finding) {
  return row_of(finding.code).component == Component::network || finding.code == Code::regression ||
         finding.code == Code::nic_errors || !is_known(finding.code);
}

std::vector<Skip> left_undone_by(const Report& whole) {
  const auto unfinished = [](const Report& node) { return node.verdict == Verdict::incomplete; };
  const bool nodes_say_so = std::any_of(whole.nodes.begin(), whole.nodes.end(), unfinished);
  std::vector<Skip> skips;
  for (const Skip& skip : whole.seen.skipped) {
    if (skip.wanted && (skip.check || !nodes_say_so)) skips.push_back(skip);
  }
  const auto unusable = [](const Finding& each) { return each.code == Code::report_unusable; };
  if (std::any_of(whole.findings.begin(), whole.findings.end(), unusable))
    skips.push_back({no_check, "an earlier comparison could not use some of its files", {}, true});
  const auto names_no_host = [](const Finding& each) {
    return each.severity > Severity::info && each.hosts.empty();
  };
  if (whole.request.command == Command::explain &&
      std::ranges::any_of(whole.findings, names_no_host))
    skips.push_back({no_check, "an earlier `explain` found a fault on no named host", {}, true});
  return skips;
}

}  // namespace

std::vector<SavedReport> split_by_node(SavedReport saved) {
  Report& whole = saved.report;
  const auto undone = std::make_shared<const std::vector<Skip>>(left_undone_by(whole));
  std::map<std::string, SavedReport> by_host;
  std::vector<std::string> order;
  const auto part_for = [&](const std::string& host) -> SavedReport& {
    const auto [place, fresh] = by_host.try_emplace(host, SavedReport{.path = saved.path});
    if (fresh) order.push_back(host);
    return place->second;
  };
  for (Report& node : whole.nodes) {
    SavedReport& part = part_for(node.machine.host);
    if (part.time != 0 && part.report.verdict > node.verdict) continue;
    part.time = parse_utc(node.started).value_or(saved.time);
    part.report = std::move(node);
    part.report.request.across = part.report.request.across || whole.request.across;
  }
  for (const std::string& host : whole.fleet.lost_nodes) {
    SavedReport& part = part_for(host);
    // It can have saved a healthy report earlier in the same run.
    part.time =
        saved.time + static_cast<std::time_t>(std::clamp(whole.seconds.count(), 0.0, 1e8)) + 1;
    part.report = lost_node(host);
    part.report.simulated = whole.simulated;
    part.loss = "It was lost to an earlier run, and has not reported since.";
  }
  for (Finding& finding : whole.findings) {
    if (!only_fleet_report_has(finding)) continue;
    for (const std::string& host : std::exchange(finding.hosts, {})) {
      const auto found = by_host.find(host);
      if (found == by_host.end()) continue;
      Report& node = found->second.report;
      const auto same = [&](const Finding& own) { return own.code == finding.code; };
      const bool node_can_have_it = !is_known(finding.code) || finding.code == Code::nic_errors;
      if (!node_can_have_it || std::ranges::none_of(node.findings, same))
        node.findings.push_back(finding);
      judge::conclude(node, node.verdict);
    }
  }
  std::vector<SavedReport> parts;
  parts.reserve(order.size());
  for (const std::string& host : order)
    parts.emplace_back(std::move(by_host[host])).left_undone = undone;
  return parts;
}

}  // namespace gpuvet::fleet
