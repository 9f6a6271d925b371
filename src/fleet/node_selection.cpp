#include "fleet/node_selection.hpp"

#include <fmt/format.h>

#include <set>

#include "fleet/digest.hpp"
#include "model/redaction.hpp"
#include "model/values/dates.hpp"
#include "model/values/hosts.hpp"
#include "model/values/text.hpp"

namespace gpuvet::fleet {
namespace {

std::string stem_of(const std::string& path) {
  const std::string_view file = split(path, '/').back();
  return std::string(file.substr(0, file.rfind('.')));
}

/// Whether many machines could go by this name.
bool is_anonymous(std::string_view host) {
  return has(names("", "simulated", "localhost", "localhost.localdomain", redacted), host);
}

void set_simulated_aside(std::vector<SavedReport>& saved, FleetEvidence& evidence) {
  const auto simulated = [](const SavedReport& each) { return is_simulated(each.report); };
  if (std::all_of(saved.begin(), saved.end(), simulated)) return;
  std::set<std::string_view> files;
  for (const SavedReport& each : saved) {
    if (simulated(each) && files.insert(each.path).second)
      evidence.unusable.push_back({each.path, "It is simulated, and the others were measured."});
  }
  std::erase_if(saved, simulated);
}

/// A scheduler often knows a node by the first part of its name, or the other way round.
void use_expected_names(std::vector<SavedReport>& saved, const std::vector<std::string>& expected) {
  std::map<std::string_view, std::set<std::string_view>> by_first_part;
  for (const std::string& host : expected) by_first_part[split(host, '.').front()].insert(host);
  for (SavedReport& each : saved) {
    std::string& host = each.report.machine.host;
    const auto found = by_first_part.find(split(host, '.').front());
    if (found == by_first_part.end() || found->second.size() != 1) continue;
    const std::string_view name = *found->second.begin();
    if (!contains(name, ".") || !contains(host, ".")) host = name;
  }
}

void name_by_files(std::vector<SavedReport>& saved) {
  std::set<std::string> taken;
  for (const SavedReport& each : saved) {
    if (!is_anonymous(each.report.machine.host)) taken.insert(each.report.machine.host);
  }
  for (SavedReport& each : saved) {
    std::string& host = each.report.machine.host;
    if (!is_anonymous(host)) continue;
    const std::string stem = stem_of(each.path);
    // A failure that --report-dir kept is of the same node as the file beside it.
    host = stem.substr(0, stem.rfind(".failed"));
    if (host != stem) continue;
    for (std::size_t copy = taken.size(); !taken.insert(host).second; ++copy)
      host = fmt::format("{}-{}", stem, copy);
  }
}

/// Whether one --expect file has all the keys of another. Every number in such a file is a floor.
bool asks_as_much(const Request& now, const Request& then) {
  return now.expect_file && std::ranges::all_of(then.expect_keys, [&](const auto& asked) {
           const auto again = now.expect_keys.find(asked.first);
           return again != now.expect_keys.end() && again->second >= asked.second;
         });
}

/// Whether the later run went as far, and was as strict, where the earlier one found its fault.
bool could_find_again(const Report& later, const Report& earlier) {
  const Request& now = later.request;
  const Request& then = earlier.request;
  const auto on_the_bus = [](const Machine& machine) {
    return machine.gpus.size() + machine.unseen.size();
  };

  const bool as_many = (now.expect_gpus && now.expect_gpus >= then.expect_gpus) ||
                       (std::ssize(later.machine.gpus) >= then.expect_gpus.value_or(0) &&
                        on_the_bus(later.machine) >= on_the_bus(earlier.machine));
  const bool as_strict =
      asks_as_much(now, then) || std::ranges::none_of(earlier.findings, [](const Finding& each) {
        return each.reference == Reference::expect && each.code != Code::gpu_missing;
      });
  const bool as_long = !has(then.checks, Check::burn_in) || now.duration >= then.duration;
  const bool ran_it = std::ranges::none_of(later.seen.skipped, [&](const Skip& skip) {
    return std::ranges::count(earlier.seen.defects, skip.check, &Defect::check) +
               std::ranges::count(earlier.seen.failures, skip.check, &Failure::check) >
           0;
  });
  return as_many && as_strict && as_long && ran_it && now.pes >= then.pes;
}

bool replaces(const SavedReport& later, const SavedReport& earlier) {
  const Request& now = later.report.request;
  if (later.time <= earlier.time || !later.loss.empty()) return false;
  if (!earlier.loss.empty()) return now.command == Command::check;
  const bool crossed = now.across && !(later.left_undone && !later.left_undone->empty());
  const auto about_network = [](const Finding& each) {
    return row_of(each.code).component == Component::network;
  };
  const auto& findings = earlier.report.findings;
  return checks_as_much(later.report, earlier.report) &&
         !has_other_gpus(later.report.machine, earlier.report.machine) &&
         (!later.report.machine.environment.contains("CUDA_VISIBLE_DEVICES") ||
          checks_same_gpus(later.report, earlier.report)) &&
         (crossed || std::none_of(findings.begin(), findings.end(), about_network));
}

/// Of those that no later one replaces, the worst, and then the fullest.
SavedReport& report_that_counts(std::vector<SavedReport*> reports) {
  std::stable_sort(reports.begin(), reports.end(),
                   [](const auto* one, const auto* other) { return one->time > other->time; });
  std::vector<SavedReport*> standing;
  for (SavedReport* each : reports) {
    const auto replaces_it = [&](const SavedReport* later) { return replaces(*later, *each); };
    if (std::none_of(standing.begin(), standing.end(), replaces_it)) standing.push_back(each);
  }
  const auto weight = [](const SavedReport* each) {
    const Report& report = each->report;
    return std::tuple(report.verdict, report.request.command == Command::check,
                      report.digest.value().measurements, each->left_undone != nullptr);
  };
  return **std::max_element(
      standing.begin(), standing.end(),
      [&](const auto* one, const auto* other) { return weight(one) < weight(other); });
}

/// One report for each host, in the order in which the hosts first appear.
void choose_reports(std::vector<SavedReport>& saved, FleetEvidence& evidence) {
  std::map<std::string, std::vector<SavedReport*>> by_host;
  std::vector<std::string> order;
  for (SavedReport& each : saved) {
    auto& own = by_host[each.report.machine.host];
    if (own.empty()) order.push_back(each.report.machine.host);
    own.push_back(&each);
  }
  std::vector<std::string> repeated;
  std::set<const void*> carried;
  evidence.nodes.reserve(order.size());
  for (const std::string& host : order) {
    if (by_host[host].size() > 1) repeated.push_back(host);
    SavedReport& chosen = report_that_counts(by_host[host]);
    if (chosen.left_undone && carried.insert(chosen.left_undone.get()).second)
      evidence.skipped.insert(evidence.skipped.end(), chosen.left_undone->begin(),
                              chosen.left_undone->end());
    if (chosen.loss.empty()) {
      evidence.nodes.push_back(std::move(chosen.report));
    } else {
      evidence.lost.push_back({host, chosen.loss});
    }
  }
  if (repeated.empty()) return;
  evidence.notes.push_back(
      fmt::format("There are several reports of {}. The worst counts, unless a later one checked "
                  "as much on the "
                  "same GPUs. To compare a node with its past, use --baseline.",
                  compact_hosts(repeated)));
}

void note_unexpected_nodes(const std::set<std::string>& expected, FleetEvidence& evidence) {
  std::vector<std::string> others;
  std::vector<std::string> unchecked;
  for (const Report& node : evidence.nodes) {
    const std::string& host = node.machine.host;
    if (!expected.contains(host)) others.push_back(host);
    if (expected.contains(host) && node.request.command != Command::check)
      unchecked.push_back(host);
  }
  if (!others.empty())
    evidence.notes.push_back("Not expected, and compared all the same: " + compact_hosts(others) +
                             ".");
  if (unchecked.empty()) return;
  evidence.skipped.push_back(
      {Check::driver,
       compact_hosts(unchecked) + ": the report is not one of `gpuvet check`",
       {},
       true});
}

}  // namespace

bool has_other_gpus(const Machine& one, const Machine& other) {
  bool known = false;
  for (const Gpu& mine : one.gpus) {
    for (const Gpu& theirs : other.gpus) {
      if (mine.uuid.empty() || theirs.uuid.empty()) continue;
      if (mine.uuid == theirs.uuid) return false;
      known = true;
    }
  }
  return known;
}

bool checks_same_gpus(const Report& later, const Report& earlier) {
  std::set<std::string_view> checked;
  for (const Gpu& gpu : later.machine.gpus) {
    if (has(later.request.devices, gpu.index)) checked.insert(gpu.uuid);
  }
  return checked.contains("") || std::ranges::all_of(earlier.machine.gpus, [&](const Gpu& gpu) {
           return gpu.uuid.empty() || !has(earlier.request.devices, gpu.index) ||
                  checked.contains(gpu.uuid);
         });
}

bool checks_as_much(const Report& later, const Report& earlier) {
  const auto within = [](const auto& some, const auto& all) {
    return std::all_of(some.begin(), some.end(), [&](auto each) { return has(all, each); });
  };
  if (later.verdict == Verdict::incomplete && earlier.verdict == Verdict::fail) return false;
  const Request& now = later.request;
  const Request& then = earlier.request;
  return now.command == then.command &&
         (now.level == then.level || (is_known(now.level) && now.level > then.level)) &&
         within(then.checks, now.checks) && within(then.devices, now.devices) &&
         could_find_again(later, earlier);
}

FleetEvidence select_nodes(std::vector<SavedReport> saved, const NodeFilter& filter) {
  FleetEvidence evidence{.request = {.command = Command::compare}};
  for (SavedReport& each : saved) add_digest(each.report);
  set_simulated_aside(saved, evidence);
  name_by_files(saved);
  use_expected_names(saved, filter.expected);

  std::map<std::string, std::time_t> stale;
  std::erase_if(saved, [&](const SavedReport& each) {
    if (!filter.fresh_since || each.time >= *filter.fresh_since) return false;
    std::time_t& latest = stale.try_emplace(each.report.machine.host, each.time).first->second;
    latest = std::max(latest, each.time);
    return true;
  });
  std::set<std::string> heard;
  for (const SavedReport& each : saved) heard.insert(each.report.machine.host);
  choose_reports(saved, evidence);

  const std::set<std::string> expected(filter.expected.begin(), filter.expected.end());
  if (!expected.empty()) note_unexpected_nodes(expected, evidence);
  for (const auto& [host, time] : stale) {
    if (!heard.insert(host).second) continue;
    if (!expected.empty() && !expected.contains(host)) {
      evidence.retired.push_back(host);
    } else {
      evidence.lost.push_back(
          {host, fmt::format("Its report is stale: it dates from {}.", utc_text(time))});
    }
  }
  for (const std::string& host : expected) {
    if (!heard.contains(host)) evidence.lost.push_back({host, "There is no usable report of it."});
  }
  if (!evidence.retired.empty())
    evidence.notes.push_back(
        "Neither expected nor fresh, so left out: " + compact_hosts(evidence.retired) + ".");
  return evidence;
}

}  // namespace gpuvet::fleet
