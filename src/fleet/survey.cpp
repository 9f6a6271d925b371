#include "fleet/survey.hpp"

#include <set>

#include "fleet/rules.hpp"
#include "judge/conclusion.hpp"
#include "judge/wording.hpp"
#include "model/hosts.hpp"

namespace gpuvet::fleet {
namespace {

void add_absences(Report& report, const Survey& survey) {
  for (const Absence& lost : survey.lost) {
    Finding finding = about(judge::Code::node_lost, Severity::fail, {lost.name});
    finding.evidence = lost.reason;
    finding.cause = "The node is down or stuck, or the check did not run on it.";
    finding.fix = "log in and run `gpuvet check`; if that cannot be done, reboot it.";
    report.findings.push_back(std::move(finding));
    report.fleet.lost_nodes.push_back(lost.name);
  }
  for (const Absence& file : survey.unusable) {
    Finding finding = about(judge::Code::report_unusable, Severity::warn, {});
    finding.evidence = fmt::format("'{}' was left out. {}", file.name, file.reason);
    finding.fix = "check that node again, or remove the file.";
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
        {Check::driver, fmt::format("{}: {}", compact_hosts(hosts), summary), {}, true});
  }
}

/// What only some nodes left untested goes with their names, or the others would vouch for them.
void add_nodes_gaps(Report& report) {
  std::vector<std::string> order;
  std::map<std::string, std::vector<std::string>> hosts_without;
  std::vector<std::string> unmeasured;
  bool some_measured = false;
  for (const Report& node : report.nodes) {
    for (const std::string& each : node.untested) {
      if (!hosts_without.contains(each)) order.push_back(each);
      hosts_without[each].push_back(node.machine.host);
    }
    const bool measured = !node.seen.measurements.empty();
    some_measured = some_measured || measured;
    if (!measured && node.verdict <= Verdict::warn) unmeasured.push_back(node.machine.host);
  }
  for (const std::string& each : order) {
    const std::vector<std::string>& hosts = hosts_without[each];
    report.untested.push_back(
        hosts.size() >= report.nodes.size() ? each : each + " on " + compact_hosts(hosts));
  }
  if (!some_measured || unmeasured.empty()) return;
  report.seen.skipped.push_back(
      {Check::driver, compact_hosts(unmeasured) + ": nothing was measured", {}, true});
}

/// The same cause on another node names another GPU or address.
std::string without_numbers(std::string text) {
  std::erase_if(text, [](char letter) { return letter >= '0' && letter <= '9'; });
  return text;
}

std::string place_of(const Finding& finding) {
  return compact_hosts(finding.hosts) +
         (finding.gpus.empty() ? "" : ", " + judge::name_gpus(finding.gpus));
}

/// Those of all but the first, with each node's GPUs together.
std::string other_places(const std::vector<Finding>& alike) {
  constexpr std::size_t most = 8;
  std::map<std::vector<std::string>, std::vector<int>> places;
  for (auto each = alike.begin() + 1; each != alike.end(); ++each) {
    std::vector<int>& gpus = places[each->hosts];
    gpus.insert(gpus.end(), each->gpus.begin(), each->gpus.end());
  }
  std::string list;
  std::size_t count = 0;
  for (const auto& [hosts, gpus] : places) {
    if (count++ == most) return fmt::format("{}; and {} more", list, places.size() - most);
    list += (list.empty() ? "" : "; ") + place_of({.gpus = gpus, .hosts = hosts});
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
    if (each->pes != whole.pes) whole.pes.clear();
    whole.confidence = std::min(whole.confidence, each->confidence);
    same_words = same_words && each->evidence == whole.evidence && each->gpus == first_gpus;
  }
  if (same_words) return whole;
  whole.evidence = fmt::format("On {}: {} Likewise on {}.", place_of(alike.front()), whole.evidence,
                               other_places(alike));
  return whole;
}

void group_by_cause(std::vector<Finding>& findings) {
  std::map<std::tuple<std::string, Severity, std::string>, std::size_t> places;
  std::vector<std::vector<Finding>> groups;
  for (Finding& finding : findings) {
    // A file that could not be used has no host, and only its own finding names it.
    const std::string cause =
        finding.hosts.empty() ? finding.evidence : without_numbers(finding.cause);
    const auto [place, fresh] =
        places.try_emplace({finding.code, finding.severity, cause}, groups.size());
    if (fresh) groups.emplace_back();
    groups[place->second].push_back(std::move(finding));
  }
  findings.clear();
  for (const std::vector<Finding>& alike : groups) findings.push_back(merged(alike));
  std::stable_sort(findings.begin(), findings.end(), [](const Finding& one, const Finding& other) {
    return one.severity > other.severity;
  });
}

void list_bad_nodes(Report& report, bool strict) {
  std::set<std::string> bad;
  for (const Finding& finding : report.findings) {
    // A job runs at the pace of its slowest node, so even a mild outlier is worth leaving out.
    if (finding.severity >= (strict ? Severity::warn : Severity::fail) ||
        finding.code == name_of(judge::Code::node_outlier)) {
      bad.insert(finding.hosts.begin(), finding.hosts.end());
    }
  }
  for (const Report& node : report.nodes) {
    if (node.verdict == Verdict::fail) bad.insert(node.machine.host);
  }
  report.fleet.bad_nodes.assign(bad.begin(), bad.end());
}

std::string state_fleet(const Report& report, const Survey& survey) {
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
  if (!survey.unusable.empty())
    return fmt::format("{} compared; {} could not be used", all,
                       counted(survey.unusable.size(), "file"));
  if (unfinished > 0) return fmt::format("{} of {} could not be checked in full", unfinished, all);
  if (report.verdict == Verdict::incomplete)
    return all + ": no fault, but not all that was asked for ran";
  if (report.verdict == Verdict::pass)
    return all + (survey.baseline.empty() ? ": no fault found" : ": no fault, and no regression");
  const Finding& worst = report.findings.front();
  const auto code = from_name<judge::Code>(worst.code);
  return fmt::format("{} of {}: {}", worst.hosts.size(), all,
                     code ? judge::title_of(*code) : "a warning");
}

void conclude_fleet(Report& report, const Survey& survey) {
  const Severity worst =
      report.findings.empty() ? Severity::info : report.findings.front().severity;
  const auto wanted = [](const Skip& skip) { return skip.wanted; };
  report.verdict = worst == Severity::warn ? Verdict::warn : Verdict::pass;
  if (report.nodes.empty() || !survey.unusable.empty() ||
      std::any_of(report.seen.skipped.begin(), report.seen.skipped.end(), wanted)) {
    report.verdict = Verdict::incomplete;
  }
  if (worst == Severity::fail) report.verdict = Verdict::fail;
  for (const Report& node : report.nodes) {
    report.verdict = std::max(report.verdict, node.verdict);
    report.simulated = report.simulated || is_simulated(node);
  }
  if (report.simulated) report.machine.simulation = "Each node";
  report.summary =
      judge::fit_summary(report.simulated ? "simulated: " : "", state_fleet(report, survey), "");
}

}  // namespace

Report assess(Survey survey, bool strict) {
  Report report;
  report.request = survey.request;
  report.nodes = std::move(survey.nodes);
  report.fleet.crossings = std::move(survey.crossings);
  report.seen.skipped = survey.skipped;
  report.seen.notes = survey.notes;
  report.fleet.retired_nodes = survey.retired;
  add_absences(report, survey);
  add_nodes_own(report);
  add_nodes_gaps(report);
  group_nodes(report);
  find_outliers(report);
  find_regressions(report, survey.baseline, survey.baseline_by_host);
  find_network_faults(report);
  group_by_cause(report.findings);
  list_bad_nodes(report, strict);
  conclude_fleet(report, survey);
  return report;
}

}  // namespace gpuvet::fleet
