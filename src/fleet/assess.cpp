#include "fleet/assess.hpp"

#include <set>

#include "fleet/digest.hpp"
#include "fleet/rules.hpp"
#include "judge/ports.hpp"
#include "judge/verdict.hpp"
#include "judge/wording.hpp"
#include "model/values/hosts.hpp"

namespace gpuvet::fleet {
namespace {

void add_absences(Report& report, const FleetEvidence& evidence) {
  for (const Absence& lost : evidence.lost) {
    Finding finding = about(Code::node_lost, Severity::fail, {lost.name});
    finding.evidence = lost.reason;
    judge::set_cause(finding, judge::advice("node-lost"));
    report.findings.push_back(std::move(finding));
    report.fleet.lost_nodes.push_back(lost.name);
  }
  for (const Absence& old : evidence.old) {
    Finding finding = about(Code::report_old, Severity::warn, {old.name});
    finding.evidence = old.reason;
    judge::set_cause(finding, judge::advice("report-old", Confidence::confirmed));
    report.findings.push_back(std::move(finding));
  }
  for (const Absence& file : evidence.unusable) {
    Finding finding = about(Code::report_unusable, Severity::warn, {});
    finding.evidence = fmt::format("'{}' was left out. {}", file.name, file.reason);
    finding.fix = judge::advice("report-unusable").fix;
    report.findings.push_back(std::move(finding));
  }
}

/// The nodes' own findings, and whatever kept a node from a verdict.
void add_nodes_own(Report& report) {
  std::map<std::string, std::vector<std::string>> unfinished;
  const std::set<std::string> lost(report.fleet.lost_nodes.begin(), report.fleet.lost_nodes.end());
  for (const Report& node : report.nodes) {
    const std::string& host = node.machine.host;
    Severity worst = Severity::info;
    for (const Finding& finding : node.findings) {
      report.findings.push_back(finding);
      report.findings.back().hosts = {host};
      worst = std::max(worst, finding.severity);
    }
    const bool explained =
        worst >= (node.verdict == Verdict::fail ? Severity::fail : Severity::warn) ||
        lost.contains(host);
    if (node.verdict == Verdict::incomplete || (node.verdict != Verdict::pass && !explained))
      unfinished[node.summary].push_back(host);
  }
  for (const auto& [summary, hosts] : unfinished) {
    report.seen.skipped.push_back(
        {no_check, fmt::format("{}: {}", compact_hosts(hosts), summary), {}, true});
  }
}

/// What only some nodes left untested is listed with their names, since the other nodes' results
/// say nothing of them.
void add_nodes_gaps(Report& report) {
  std::vector<Untested> order;
  std::map<Untested, std::vector<std::string>> hosts_without;
  std::vector<std::string> unmeasured;
  bool some_measured = false;
  for (const Report& node : report.nodes) {
    for (const Untested& each : node.untested) {
      if (!hosts_without.contains(each)) order.push_back(each);
      hosts_without[each].push_back(node.machine.host);
    }
    const bool measured = node.digest.value().measurements > 0;
    some_measured = some_measured || measured;
    if (!measured && node.verdict <= Verdict::warn) unmeasured.push_back(node.machine.host);
  }
  for (const Untested& each : order) {
    const std::vector<std::string>& hosts = hosts_without[each];
    report.untested.push_back(hosts.size() >= report.nodes.size()
                                  ? each
                                  : Untested(each.phrase + " on " + compact_hosts(hosts)));
  }
  if (!some_measured || unmeasured.empty()) return;
  report.seen.skipped.push_back(
      {no_check, compact_hosts(unmeasured) + ": nothing was measured", {}, true});
}

/// What RDMA has found, NCCL and NVSHMEM meet again, and can say less about. Their finding stays
/// only where it is the graver one.
void find_faults_between_nodes(Report& report) {
  std::vector<Finding>& findings = report.findings;
  const std::ptrdiff_t first = std::ssize(findings);
  find_rail_faults(report);
  const std::vector<Finding> of_rdma(findings.begin() + first, findings.end());
  find_network_faults(report);
  find_fabric_faults(report);
  const auto repeats_rdma = [&](const Finding& later) {
    return std::ranges::any_of(of_rdma, [&](const Finding& found) {
      const auto names_it = [&](const std::string& host) { return has(found.hosts, host); };
      return found.code == later.code && found.severity >= later.severity &&
             (found.hosts.empty() ? later.hosts.size() != 1
                                  : std::ranges::any_of(later.hosts, names_it));
    });
  };
  findings.erase(
      std::remove_if(findings.begin() + first + std::ssize(of_rdma), findings.end(), repeats_rdma),
      findings.end());
}

void name_switch_ports(Report& report, std::span<const FabricPort> fabric) {
  for (const Report& node : report.nodes) {
    for (Finding& finding : report.findings) {
      if (!fabric.empty() && finding.hosts.size() == 1 &&
          finding.hosts.front() == node.machine.host)
        judge::name_switch_ports(finding, node.machine, fabric);
    }
  }
}

std::string place_of(const Finding& finding) {
  return compact_hosts(finding.hosts) +
         (finding.gpus.empty() ? "" : ", " + judge::name_gpus(finding.gpus)) +
         (subject_of(finding) == Subject::adapter
              ? fmt::format(", {}", fmt::join(finding.nics, " and "))
              : "");
}

/// The places of all findings but the first, with each node's GPUs together.
std::string other_places(const std::vector<Finding>& alike) {
  constexpr std::size_t most = 8;
  std::map<std::vector<std::string>, Finding> places;
  for (auto each = alike.begin() + 1; each != alike.end(); ++each) {
    Finding& place = places[each->hosts];
    place.hosts = each->hosts;
    place.gpus.insert(place.gpus.end(), each->gpus.begin(), each->gpus.end());
    place.nics.insert(place.nics.end(), each->nics.begin(), each->nics.end());
  }
  std::string list;
  std::size_t count = 0;
  for (const auto& [hosts, place] : places) {
    if (count++ == most) return fmt::format("{}; and {} more", list, places.size() - most);
    list += (list.empty() ? "" : "; ") + place_of(place);
  }
  return list;
}

Finding merged(const std::vector<Finding>& alike) {
  Finding whole = alike.front();
  const std::vector<int> first_gpus = whole.gpus;
  std::set<std::string> hosts(whole.hosts.begin(), whole.hosts.end());
  bool same_words = true;
  for (auto each = alike.begin() + 1; each != alike.end(); ++each) {
    for (const std::string& host : each->hosts) {
      if (hosts.insert(host).second) whole.hosts.push_back(host);
    }
    // On one node, the GPUs that they have in common are the ones to look at.
    if (each->gpus != first_gpus)
      std::erase_if(whole.gpus, [&](int gpu) { return hosts.size() > 1 || !has(each->gpus, gpu); });
    if (each->nics != whole.nics) whole.nics.clear();
    if (each->pes != whole.pes) whole.pes.clear();
    if (each->ranks != whole.ranks) whole.ranks.clear();
    whole.confidence = std::min(whole.confidence, each->confidence);
    same_words = same_words && each->evidence == whole.evidence && each->gpus == first_gpus &&
                 each->nics == alike.front().nics;
  }
  if (same_words) return whole;
  whole.evidence = fmt::format("On {}: {} Likewise on {}.", place_of(alike.front()), whole.evidence,
                               other_places(alike));
  return whole;
}

void group_by_cause(std::vector<Finding>& findings) {
  std::map<std::tuple<Code, Severity, std::string>, std::size_t> places;
  std::vector<std::vector<Finding>> groups;
  for (Finding& finding : findings) {
    // A file that could not be used has no host, and only its own finding names it. The same cause
    // on another node names another GPU or address.
    const std::string cause =
        finding.hosts.empty() ? finding.evidence : without_digits(finding.cause);
    const auto [place, fresh] =
        places.try_emplace({finding.code, finding.severity, cause}, groups.size());
    if (fresh) groups.emplace_back();
    groups[place->second].push_back(std::move(finding));
  }
  findings.clear();
  for (const std::vector<Finding>& alike : groups) findings.push_back(merged(alike));
}

/// Only a finding on one node identifies its GPUs. For a finding on several nodes, each node's own
/// report does.
void identify_gpus_of_lone_nodes(Report& report) {
  std::map<std::string_view, const Machine*> machines;
  for (const Report& node : report.nodes) machines[node.machine.host] = &node.machine;
  for (Finding& finding : report.findings) {
    finding.devices.clear();
    if (finding.hosts.size() == 1 && machines.contains(finding.hosts.front()))
      judge::identify_gpus(finding, *machines.at(finding.hosts.front()));
  }
}

void list_bad_nodes(Report& report, bool strict) {
  std::set<std::string> bad;
  for (const Finding& finding : report.findings) {
    // The age of a report says nothing against its node.
    if (finding.code == Code::report_old) continue;
    // A job runs at the pace of its slowest node, so even a mild outlier is worth leaving out.
    if (finding.severity >= (strict ? Severity::warn : Severity::fail) ||
        finding.code == Code::node_outlier) {
      bad.insert(finding.hosts.begin(), finding.hosts.end());
    }
  }
  for (const Report& node : report.nodes) {
    if (node.verdict == Verdict::fail) bad.insert(node.machine.host);
  }
  report.fleet.bad_nodes.assign(bad.begin(), bad.end());
}

std::string state_fleet(const Report& report, const FleetEvidence& evidence) {
  std::set<std::string_view> hosts(report.fleet.lost_nodes.begin(), report.fleet.lost_nodes.end());
  std::size_t unfinished = 0;
  for (const Report& node : report.nodes) {
    hosts.insert(node.machine.host);
    unfinished += node.verdict == Verdict::incomplete ? 1 : 0;
  }
  const std::string all = counted(hosts.size(), "node");
  const std::vector<std::string>& bad = report.fleet.bad_nodes;
  if (!bad.empty()) {
    const std::string list = printable(compact_hosts(bad));
    return fmt::format("{} of {} to take out{}", bad.size(), all,
                       list.size() <= 36 ? ": " + list : "");
  }
  if (!evidence.unusable.empty())
    return fmt::format("{} compared; {} could not be used", all,
                       counted(evidence.unusable.size(), "file"));
  if (unfinished > 0) return fmt::format("{} of {} could not be checked in full", unfinished, all);
  if (report.verdict == Verdict::incomplete)
    return all + ": no fault, but not all that was asked for ran";
  if (report.verdict == Verdict::pass)
    return all + (evidence.baseline.empty() ? ": no fault found" : ": no fault, and no regression");
  if (report.findings.empty()) return all + ": a warning";
  const Finding& worst = report.findings.front();

  if (worst.hosts.empty()) return fmt::format("{}: {}", all, printable(row_of(worst.code).title));
  return fmt::format("{} of {}: {}", worst.hosts.size(), all, printable(row_of(worst.code).title));
}

/// The report takes that evidence as its own, beside its nodes.
void add_common(Report& report, const Report& common) {
  report.machine = common.machine;
  Observations seen = common.seen;
  seen.append(report.seen);
  report.seen = std::move(seen);
  for (const Finding& finding : common.findings) {
    // A setting of the whole job shows in some hosts' logs and in the input that names no host.
    std::erase_if(report.findings, [&](const Finding& own) {
      return own.severity < Severity::fail && own.code == finding.code &&
             own.evidence == finding.evidence;
    });
  }
  report.findings.insert(report.findings.end(), common.findings.begin(), common.findings.end());
  const auto is_unjudged = [](const Measurement& each) { return each.status == Status::unjudged; };
  if (common.verdict == Verdict::incomplete &&
      std::ranges::any_of(common.seen.measurements, is_unjudged))
    report.seen.skipped.push_back({no_check, common.summary, {}, true});
}

void conclude_fleet(Report& report, const FleetEvidence& evidence) {
  const bool whole = !report.nodes.empty() && evidence.unusable.empty() &&
                     std::ranges::none_of(report.seen.skipped, &Skip::wanted);
  judge::conclude(report, whole ? Verdict::pass : Verdict::incomplete,
                  [&](Verdict) { return judge::Summary{state_fleet(report, evidence)}; });
  if (report.simulated) report.machine.simulation = "Each node";
}

}  // namespace

Report lost_node(const std::string& host) {
  Report node;
  node.machine.host = host;
  judge::conclude(node, Verdict::fail, [](Verdict) { return judge::Summary{"no report"}; });
  return node;
}

Report assess(FleetEvidence evidence, bool strict) {
  std::ranges::for_each(evidence.nodes, add_digest);
  std::ranges::for_each(evidence.baseline, add_digest);
  Report report;
  report.request = evidence.request;
  report.nodes = std::move(evidence.nodes);
  report.fleet.crossings = std::move(evidence.pair_tests);
  report.fleet.rail_tests = std::move(evidence.rail_tests);
  report.fleet.together = std::move(evidence.together);
  report.seen.skipped = evidence.skipped;
  report.seen.notes = evidence.notes;
  report.fleet.retired_nodes = evidence.retired;
  add_absences(report, evidence);
  add_nodes_own(report);
  add_nodes_gaps(report);
  group_nodes(report);
  find_outliers(report);
  find_adapter_faults(report);
  find_regressions(report, evidence.baseline, evidence.baseline_by_host);
  find_faults_between_nodes(report);
  if (evidence.common) name_switch_ports(report, evidence.common->seen.fabric_ports);
  group_by_cause(report.findings);
  identify_gpus_of_lone_nodes(report);
  list_bad_nodes(report, strict);
  if (evidence.common) add_common(report, *evidence.common);
  conclude_fleet(report, evidence);
  return report;
}

}  // namespace gpuvet::fleet
