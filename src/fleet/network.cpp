#include "fleet/network.hpp"

#include "fleet/rules.hpp"
#include "judge/wording.hpp"
#include "model/values/hosts.hpp"

namespace gpuvet::fleet {
namespace {

/// All pairs work at once, so healthy ones slow each other where the fabric is shared.
constexpr double slowest_sound_share = 0.7;

bool has_run(const Crossing& crossing) {
  return crossing.seen.skipped.empty() || !crossing.seen.proofs.empty();
}
bool is_faulty(const Crossing& crossing) { return crossing.status >= Status::warn; }

const Measurement* slowest_of(const Crossing& crossing) {
  const Measurement* slowest = nullptr;
  for (const Measurement& each : crossing.seen.measurements) {
    if (each.status < Status::warn) continue;
    if (slowest == nullptr || each.value * *slowest->expected < slowest->value * *each.expected)
      slowest = &each;
  }
  return slowest;
}

/// What went wrong in one crossing. Its hosts are left to the caller.
Finding fault_of(const Crossing& crossing) {
  const Observations& seen = crossing.seen;
  Finding finding;
  if (!seen.defects.empty()) {
    finding = about(Code::network_data_corrupt, Severity::fail, {});
    finding.evidence = fmt::format("{} delivered {}", seen.defects.front().step,
                                   counted(seen.defects.front().bad_words, "wrong word"));
    finding.cause = "The network adapter, or its path to the GPU's memory, damages data.";
    finding.fix =
        "take the node out; read the adapter's and the PCIe error counters, and replace the "
        "adapter.";
  } else if (!seen.failures.empty()) {
    const Failure& failure = seen.failures.front();
    finding = about(Code::network_failed, Severity::fail, {});
    finding.evidence =
        fmt::format("NVSHMEM stopped in {} ({}{}{})", failure.step, name_of(failure.kind),
                    failure.message.empty() ? "" : ": ", judge::quote(failure.message));
    finding.cause = "The port is down, or GPUDirect RDMA is not set up.";
    finding.fix =
        "check `ibstat`, and that nvidia-peermem is loaded; NVSHMEM_DEBUG=INFO says more.";
  } else if (const Measurement* slowest = slowest_of(crossing)) {
    finding = about(Code::network_slow, Severity::fail, {});
    finding.evidence =
        fmt::format("{} {} ran at {} GB/s, where other pairs reach {}", name_of(slowest->metric),
                    slowest->variant, judge::gbps(slowest->value), judge::gbps(*slowest->expected));
    finding.cause = "The link has trained slow or narrow, or it retransmits.";
    finding.fix = "compare its rate in `ibstat` with a good node's; reseat or replace the cable.";
  }
  return finding;
}

Finding bad_port(const Port& port, const std::vector<const Crossing*>& crossings,
                 const Standing& standing) {
  const Crossing* telling = nullptr;
  std::vector<int> gpus;
  for (const Crossing* crossing : crossings) {
    const std::size_t own = crossing->hosts[0] == port.first ? 0 : 1;
    if (!standing.sound.contains({crossing->hosts[1 - own], port.second})) continue;
    telling = crossing;
    gpus = {crossing->gpus.at(own)};
  }
  Finding finding = fault_of(*telling);
  finding.hosts = {port.first};
  finding.gpus = gpus;
  finding.confidence = Confidence::likely;
  finding.evidence = fmt::format(
      "It went wrong with every partner, {} in all, and one that did well with another shows the "
      "fault to be here: {}.",
      crossings.size(), finding.evidence);
  return finding;
}

Finding bad_pair(const Crossing& crossing, bool both_sound) {
  Finding finding = fault_of(crossing);
  finding.hosts = crossing.hosts;
  finding.evidence = fmt::format("Between {} and {}, {}. {}", crossing.hosts[0], crossing.hosts[1],
                                 finding.evidence,
                                 both_sound ? "Each did well with another node."
                                            : "There was no sound node to tell the two apart by.");
  if (!both_sound) return finding;
  // Wrong data is never put down to chance.
  if (crossing.seen.defects.empty()) finding.severity = Severity::warn;
  finding.other_causes = {finding.cause};
  finding.cause = "A switch or cable on the way between them is faulty or congested.";
  finding.fix =
      "run it again; if the same pair shows, read the counters of the switch ports between them.";
  return finding;
}

/// When no pair can even start, the set-up is at fault, and no node.
bool never_started(const std::vector<Crossing>& crossings) {
  return std::all_of(crossings.begin(), crossings.end(), [](const Crossing& each) {
    return !has_run(each) ||
           (!each.seen.failures.empty() && each.seen.proofs.empty() && each.seen.defects.empty());
  });
}

void add_skips(Report& report) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const Crossing& crossing : report.fleet.crossings) {
    for (const Skip& skip : crossing.seen.skipped) {
      auto& hosts = by_reason[skip.reason];
      hosts.insert(hosts.end(), crossing.hosts.begin(), crossing.hosts.end());
    }
  }
  for (const auto& [reason, hosts] : by_reason) {
    report.seen.skipped.push_back(
        {Check::pes, fmt::format("across {}: {}", compact_hosts(hosts), reason), {}, true});
  }
}

void note_limits(Report& report) {
  const auto measured = [](const Crossing& each) { return !each.seen.measurements.empty(); };
  if (std::ranges::any_of(report.fleet.crossings, measured))
    std::ranges::replace(report.untested, Untested(Area::nvshmem),
                         Untested(Area::nvshmem_in_nodes));
  std::map<std::string, bool> compared;
  for (const Crossing& crossing : report.fleet.crossings) {
    for (const Measurement& figure : crossing.seen.measurements) {
      if (figure.wire != Wire::network) continue;
      for (const std::string& host : crossing.hosts) compared[host] |= figure.expected.has_value();
    }
  }
  if (compared.empty()) return;
  std::erase(report.untested, Untested(Area::network));
  report.untested.emplace_back(Area::slow_network);
  std::vector<std::string> alone;
  for (const auto& [host, judged] : compared) {
    if (!judged) alone.push_back(host);
  }
  if (alone.empty()) return;
  report.untested.emplace_back(fmt::format(
      "the network's speed on {}, for want of like pairs to compare with", compact_hosts(alone)));
}

std::map<std::string, std::string> models_of(const std::vector<Report>& nodes) {
  std::map<std::string, std::string> models;
  for (const Report& node : nodes) models[node.machine.host] = model_of(node.machine);
  return models;
}

}  // namespace

void grade_crossings(std::vector<Crossing>& crossings,
                     const std::map<std::string, std::string>& models) {
  using Key = std::pair<std::set<std::string_view>, Series>;
  std::map<Key, std::vector<std::pair<Measurement*, Crossing*>>> series;
  for (Crossing& crossing : crossings) {
    const bool wrong = !crossing.seen.defects.empty() || !crossing.seen.failures.empty();
    crossing.status = !has_run(crossing) ? Status::unjudged : (wrong ? Status::fail : Status::pass);
    std::set<std::string_view> ends;
    for (const std::string& host : crossing.hosts) ends.insert(models.at(host));
    for (Measurement& figure : crossing.seen.measurements) {
      figure.status = Status::info;
      if (is_latency(figure.metric) || figure.wire != Wire::network) continue;
      series[{ends, series_of(figure)}].emplace_back(&figure, &crossing);
    }
  }
  for (auto& [key, figures] : series) {
    std::map<std::string_view, std::pair<double, std::size_t>> hosts;  // the best, and how many
    for (const auto& [figure, crossing] : figures) {
      for (const std::string& host : crossing->hosts) {
        auto& [best, count] = hosts[host];
        best = std::max(best, figure->value);
        ++count;
      }
    }
    std::vector<double> bests;
    bool one_in_all = false;
    for (const auto& [host, own] : hosts) {
      bests.push_back(own.first);
      one_in_all = one_in_all || own.second == figures.size();
    }
    // A node that is in every one of them would only be compared with itself.
    if (one_in_all) continue;
    // Not the median: a bad node spoils its partners' figures too.
    std::sort(bests.begin(), bests.end());
    const double usual = bests[bests.size() * 3 / 4];
    for (const auto& [figure, crossing] : figures) {
      figure->expected = usual;
      figure->status = figure->value < usual * slowest_sound_share ? Status::fail : Status::pass;
      crossing->status = std::max(crossing->status, figure->status);
    }
  }
}

Standing standing_of(const std::vector<Crossing>& crossings) {
  Standing standing;
  for (const Crossing& crossing : crossings) {
    if (crossing.status != Status::pass) continue;
    for (const std::string& host : crossing.hosts) standing.sound.emplace(host, crossing.rail);
  }
  for (const Crossing& crossing : crossings) {
    for (std::size_t end = 0; end < 2 && is_faulty(crossing); ++end) {
      const Port port{crossing.hosts[end], crossing.rail};
      if (standing.sound.contains(port)) continue;
      const bool witnessed = standing.sound.contains({crossing.hosts[1 - end], crossing.rail});
      if (witnessed) standing.bad.insert(port);
    }
  }
  return standing;
}

void find_network_faults(Report& report) {
  std::vector<Crossing>& crossings = report.fleet.crossings;
  grade_crossings(crossings, models_of(report.nodes));
  add_skips(report);
  const auto first = std::find_if(crossings.begin(), crossings.end(), has_run);
  if (first == crossings.end()) return;
  if (never_started(crossings)) {
    report.seen.skipped.push_back(
        {Check::pes,
         "no two nodes could start NVSHMEM together, so its set-up is at fault and no node: " +
             fault_of(*first).evidence,
         {},
         true});
    return;
  }

  note_limits(report);
  const Standing standing = standing_of(crossings);
  std::map<Port, std::vector<const Crossing*>> by_port;
  for (const Crossing& crossing : crossings) {
    if (!is_faulty(crossing)) continue;
    int explained = 0;
    int sound = 0;
    for (const std::string& host : crossing.hosts) {
      const Port port{host, crossing.rail};
      sound += standing.sound.contains(port) ? 1 : 0;
      if (!standing.bad.contains(port)) continue;
      by_port[port].push_back(&crossing);
      ++explained;
    }
    if (explained == 0) report.findings.push_back(bad_pair(crossing, sound == 2));
  }
  for (const auto& [port, own] : by_port) report.findings.push_back(bad_port(port, own, standing));
}

}  // namespace gpuvet::fleet
