#include "import/hosts.hpp"

#include <fmt/format.h>

#include <set>

#include "import/merge.hpp"
#include "import/text/host_names.hpp"
#include "model/values/hosts.hpp"
#include "model/values/text.hpp"
#include "model/values/usage_error.hpp"

namespace gpuvet::importer {
namespace {

using PiecesByHost = std::map<std::string, std::vector<Piece>>;

/// Whether a piece shows a job over several nodes, which no one host stands for.
bool spans_hosts(const Piece& piece) {
  return std::ranges::any_of(piece.seen.measurements,
                             [](const auto& each) { return each.nodes > 1; }) ||
         std::ranges::any_of(piece.seen.nccl, [](const auto& each) { return !each.host.empty(); });
}

std::set<std::string> hosts_named_in(const FileContents& file) {
  std::set<std::string> hosts;
  for (const Piece& piece : file.pieces) {
    if (!is_anonymous_host(piece.machine.host)) hosts.insert(piece.machine.host);
  }
  return hosts;
}

/// Host names ignore case, and a short name is the same host as a full name that starts with it.
PiecesByHost group_by_host(std::vector<FileContents> files) {
  std::map<std::string, std::string> spellings;  // by the name in lower case
  for (const FileContents& file : files) {
    for (const std::string& host : hosts_named_in(file)) spellings.emplace(lower_case(host), host);
  }
  check_limit(spellings.size(), most_hosts, "hosts");
  PiecesByHost groups;
  for (FileContents& file : files) {
    for (Piece& piece : file.pieces) {
      std::string host = is_anonymous_host(piece.machine.host) ? "" : piece.machine.host;
      const std::string short_name = lower_case(split(host, '.').front());
      if (!host.empty())
        host = spellings.at(spellings.contains(short_name) ? short_name : lower_case(host));
      for (LogEvent& event : piece.seen.log_events) {
        if (event.first && event.last && !host.empty()) event.first->host = event.last->host = host;
      }
      groups[host].push_back(std::move(piece));
    }
  }
  return groups;
}

bool is_symptom(const LogEvent& event) { return logs::signature_of(event).symptom; }

/// Whether a line that gpuvet does not know is most likely a consequence of the event. A mistake in
/// a program does not explain a machine check.
bool explains(const LogEvent& event, LogLibrary library) {
  if (event.severity == Severity::info || event.before_reboot) return false;
  if (event.severity == Severity::fail || !is_of_kernel(library)) return true;
  return event.code != Code::program_error && event.first && event.first->library == library;
}

/// Unread is not clean. A program's lines can follow from a fault on any host, and a kernel's only
/// from one on its own.
void weigh_troubles(std::vector<Piece>& pieces, bool fault_anywhere) {
  std::size_t unexplained = 0;
  for (const Piece& piece : pieces) {
    for (const auto& [library, count] : piece.troubles) {
      const auto has_cause = [of = library](const Piece& each) {
        return std::ranges::any_of(each.seen.log_events,
                                   [&](const LogEvent& event) { return explains(event, of); });
      };
      if (is_of_kernel(library) ? std::ranges::none_of(pieces, has_cause) : !fault_anywhere)
        unexplained += count;
    }
  }
  if (unexplained == 0) return;
  pieces.back().leave_unjudged(no_check,
                               fmt::format("{} that gpuvet does not understand may report a fault",
                                           counted(unexplained, "line")));
}

template <class Test>
bool any_event(const PiecesByHost& groups, Test test) {
  return std::ranges::any_of(groups, [&](const auto& group) {
    return std::ranges::any_of(group.second, [&](const Piece& piece) {
      return std::ranges::any_of(piece.seen.log_events, test);
    });
  });
}

/// A host that only timed out waiting for another is a victim. Its symptoms are no evidence against
/// it, and none at all when another host shows a cause. Returns the victims.
std::vector<std::string> set_symptoms_aside(PiecesByHost& groups) {
  const bool has_cause = any_event(groups, [](const LogEvent& event) {
    return explains(event, LogLibrary::unknown) && !is_symptom(event);
  });
  Piece symptoms{"the log"};
  std::vector<std::string> victims;
  for (auto& [host, pieces] : groups) {
    for (Piece& piece : pieces) {
      std::vector<LogEvent>& events = piece.seen.log_events;
      if (!has_cause)
        std::ranges::copy_if(events, std::back_inserter(symptoms.seen.log_events), is_symptom);
      if (std::erase_if(events, is_symptom) > 0 && !host.empty()) victims.push_back(host);
    }
  }
  groups[""].push_back(std::move(symptoms));
  return victims;
}

/// Lines that only inform can neither clear a host nor count against it.
bool says_enough(const std::vector<Piece>& pieces) {
  return std::ranges::any_of(pieces, [](const Piece& piece) {
    const Observations& seen = piece.seen;
    return !piece.gpus.empty() || !piece.machine.nics.empty() || !seen.fabric_ports.empty() ||
           !seen.measurements.empty() || !seen.proofs.empty() || !seen.defects.empty() ||
           !seen.failures.empty() || !seen.skipped.empty() ||
           std::ranges::any_of(seen.log_events, [](const LogEvent& event) {
             return event.severity > (event.before_reboot ? Severity::warn : Severity::info);
           });
  });
}

Evidence merge_within_limits(std::vector<Piece> pieces, const std::string& host) {
  try {
    Pieces counted;
    for (Piece& piece : pieces) counted.add(std::move(piece));
    return merge(std::move(counted.all()));
  } catch (const UsageError& error) {
    throw UsageError(host.empty() ? error.what() : printable(host) + ": " + error.what());
  }
}

}  // namespace

bool name_hosts_by_paths(std::vector<FileContents>& files) {
  const HostsOfPaths hosts(names_of_files(files));
  bool any = false;
  for (FileContents& file : files) {
    const std::string candidate = hosts.host_of(file.name);
    const std::set<std::string> named = hosts_named_in(file);
    if (candidate.empty() || named.size() > 1) continue;
    for (Piece& piece : file.pieces) {
      if (!is_anonymous_host(piece.machine.host)) continue;
      piece.machine.host = named.empty() ? candidate : *named.begin();
      any = any || named.empty();
    }
  }
  return any;
}

std::vector<std::string> names_of_files(const std::vector<FileContents>& files) {
  std::vector<std::string> all;
  std::ranges::transform(files, std::back_inserter(all), &FileContents::name);
  return all;
}

EvidenceByHost sort_by_host(std::vector<FileContents> files, bool several_hosts) {
  for (FileContents& file : files) {
    for (Piece& piece : file.pieces) {
      if (spans_hosts(piece) && !piece.seen.measurements.empty()) piece.machine.host.clear();
    }
  }
  PiecesByHost groups = group_by_host(std::move(files));
  const bool fault_anywhere =
      any_event(groups, [](const LogEvent& event) { return explains(event, LogLibrary::unknown); });
  std::vector<Piece>& common = groups[""];
  const bool one_machine =
      groups.size() <= 2 && !several_hosts && std::ranges::none_of(common, spans_hosts);
  const std::string only_host = one_machine ? groups.rbegin()->first : "";
  if (!only_host.empty()) {
    std::ranges::move(groups.at(only_host), std::back_inserter(common));
    groups.erase(only_host);
  }
  for (auto& [host, pieces] : groups) weigh_troubles(pieces, fault_anywhere);

  EvidenceByHost sorted;
  if (groups.size() > 1) sorted.victims = set_symptoms_aside(groups);
  for (auto& [host, pieces] : groups) {
    if (host.empty()) continue;
    if (says_enough(pieces)) {
      sorted.hosts.emplace_back(merge_within_limits(std::move(pieces), host)).machine.host = host;
      continue;
    }
    Piece& remarks = common.back();
    for (const Piece& piece : pieces) remarks.seen.append(piece.seen);
  }
  sorted.common = merge_within_limits(std::move(common), "");
  if (!only_host.empty()) sorted.common.machine.host = only_host;
  return sorted;
}

}  // namespace gpuvet::importer
