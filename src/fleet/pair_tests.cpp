#include "fleet/pair_tests.hpp"

#include "expect/collectives.hpp"
#include "judge/nccl_transport.hpp"
#include "judge/wording.hpp"

namespace gpuvet::fleet {
namespace {

/// All pairs work at once, so healthy ones slow each other where the fabric is shared.
constexpr double slowest_healthy_share = 0.7;

std::optional<Rate> rate_at(const Machine& machine, const NcclSetup& setup, Measurement figure) {
  figure.gpus = setup.gpus;
  figure.nics = adapters_used(setup);
  const auto rate = expect::expected_rate(machine, {}, figure);
  return rate ? std::optional(rate->healthy) : std::nullopt;
}

using PlacedFigures = std::vector<std::pair<Measurement*, PairTest*>>;

/// The figure as a share of its line rate, where it has one. Other figures are only comparable with
/// each other.
double relative_rate(const Measurement& figure) {
  return figure.value / (is_held_to_line_rate(figure) ? *figure.expected : 1);
}

/// `best_share` is the highest share of a line rate on any rail. When a node is in every figure,
/// and so would only be compared with itself, there is nothing else to go by.
std::optional<double> usual_relative_rate(const PlacedFigures& figures, double best_share) {
  std::map<std::string_view, std::pair<double, std::size_t>> hosts;  // the best, and how many
  for (const auto& [figure, pair_test] : figures) {
    for (const std::string& host : pair_test->hosts) {
      auto& [best, count] = hosts[host];
      best = std::max(best, relative_rate(*figure));
      ++count;
    }
  }
  std::vector<double> bests;
  bool one_in_all = false;
  for (const auto& [host, own] : hosts) {
    bests.push_back(own.first);
    one_in_all = one_in_all || own.second == figures.size();
  }
  const bool by_line = is_held_to_line_rate(*figures.front().first);
  if (one_in_all) return by_line ? std::optional(std::min(best_share, 1.0)) : std::nullopt;
  // The upper quartile is used, because a faulty node slows its partners' figures too and so lowers
  // the median.
  std::sort(bests.begin(), bests.end());
  const double usual = bests[bests.size() * 3 / 4];
  return by_line ? std::min(usual, 1.0) : usual;
}

/// NCCL gives its proof only at the end, so a failure after its first collective counts too.
bool has_started(const PairTest& pair_test, Check check) {
  const auto under_way = [&](const Failure& failure) {
    return check == Check::nccl && failure.check == check && !failure.at_start;
  };
  return std::ranges::count_if(pair_test.seen.failures, under_way) +
             std::ranges::count(pair_test.seen.proofs, check, &Proof::check) +
             std::ranges::count(pair_test.seen.defects, check, &Defect::check) >
         0;
}

void turn_failures_into_skips(const std::vector<PairTest*>& pair_tests, Check check,
                              std::string_view where) {
  const auto own = [&](const Failure& failure) { return failure.check == check; };
  std::string reason;
  for (PairTest* pair_test : pair_tests) {
    const auto failure = std::ranges::find_if(pair_test->seen.failures, own);
    if (failure == pair_test->seen.failures.end()) continue;
    if (reason.empty()) {
      reason = fmt::format(
          "no two nodes could start {} together{}, so its set-up is at fault and no node: {}",
          row_of(check).title, where, state_stop(*failure));
    }
    std::erase_if(pair_test->seen.failures, own);
    pair_test->seen.skipped.push_back({check, reason, {}, true});
  }
}

}  // namespace

bool is_held_to_line_rate(const Measurement& figure) {
  return figure.expected && figure.wire_basis == WireBasis::topology_and_rate;
}

void hold_to_line_rate(PairTest& pair_test, const Machines& machines) {
  const std::vector<NcclSetup>& setups = pair_test.seen.nccl;
  for (Measurement& figure : pair_test.seen.measurements) {
    if (check_of(figure.metric) != Check::nccl || figure.wire != Wire::network) continue;
    if (std::ranges::any_of(setups, judge::lacks_gpu_direct))
      figure.variant = Variant::without_gpu_direct;
    if (std::ranges::any_of(setups, judge::uses_sockets)) figure.variant = Variant::by_sockets;
    if (figure.variant != Variant::usual || setups.empty()) continue;
    std::optional<Rate> least = Rate{1e9};
    for (const NcclSetup& setup : setups)
      least = std::min(least, rate_at(*machines.at(setup.host), setup, figure));
    if (!least) continue;
    figure.expected = least->gbps;
    figure.wire_basis = WireBasis::topology_and_rate;
  }
}

std::string state_stop(const Failure& failure) {
  return fmt::format("{} stopped in {} ({}{}{})", row_of(failure.check).title, failure.step,
                     name_of(failure.kind), failure.message.empty() ? "" : ": ",
                     quote(failure.message));
}

void excuse_slow_starts(PairTest& pair_test) {
  Observations& seen = pair_test.seen;
  const bool nccl_started = std::ranges::any_of(seen.nccl, &NcclSetup::started);
  std::erase_if(seen.failures, [&](const Failure& failure) {
    const bool never_started =
        is_slow_start(failure) && (failure.check != Check::nccl || !nccl_started);
    if (!never_started && !failure.hurried) return false;
    seen.skipped.push_back(
        {failure.check,
         fmt::format("{} {}; to give it more time, raise --step-timeout",
                     row_of(failure.check).title,
                     never_started ? "did not start in time in two tries, which a firewall, the "
                                     "wrong network interface or a slow disk can cause"
                                   : "ran out of time"),
         {},
         true});
    return true;
  });
}

std::vector<Check> set_aside_unstarted(std::vector<PairTest>& pair_tests) {
  std::vector<PairTest*> all;
  std::map<int, std::vector<PairTest*>> by_rail;
  for (PairTest& pair_test : pair_tests) {
    all.push_back(&pair_test);
    by_rail[pair_test.rail].push_back(&pair_test);
  }
  const auto started_in = [](const std::vector<PairTest*>& some, Check check) {
    return std::ranges::any_of(some,
                               [&](const PairTest* each) { return has_started(*each, check); });
  };
  std::vector<Check> unstarted;
  for (const Check check : {Check::nccl, Check::pes}) {
    if (started_in(all, check)) continue;
    turn_failures_into_skips(all, check, "");
    const auto skipped = [&](const PairTest* each) {
      return std::ranges::count(each->seen.skipped, check, &Skip::check) > 0;
    };
    if (std::ranges::any_of(all, skipped)) unstarted.push_back(check);
  }
  for (const auto& [rail, some] : by_rail) {
    if (!started_in(some, Check::pes) && started_in(some, Check::nccl))
      turn_failures_into_skips(some, Check::pes, fmt::format(" on rail {}", rail));
  }
  return unstarted;
}

void grade_pair_tests(std::vector<PairTest>& pair_tests,
                      const std::map<std::string, std::string>& models) {
  std::map<std::tuple<std::set<std::string_view>, int, Series, bool>, PlacedFigures> series;
  double best_share = 0;
  for (PairTest& pair_test : pair_tests) {
    const Observations& seen = pair_test.seen;
    pair_test.status =
        seen.skipped.empty() || !seen.proofs.empty() ? Status::pass : Status::unjudged;
    if (!seen.defects.empty() || !seen.failures.empty()) pair_test.status = Status::fail;
    std::set<std::string_view> ends;
    for (const std::string& host : pair_test.hosts) ends.insert(models.at(host));
    for (Measurement& figure : pair_test.seen.measurements) {
      figure.status = Status::info;
      if (!is_collective(figure.metric) || is_latency(figure.metric) ||
          figure.wire != Wire::network)
        continue;
      const bool by_line = is_held_to_line_rate(figure);
      if (by_line) best_share = std::max(best_share, relative_rate(figure));
      series[{ends, pair_test.rail, series_of(figure), by_line}].emplace_back(&figure, &pair_test);
    }
  }
  for (const auto& [key, figures] : series) {
    const std::optional<double> usual = usual_relative_rate(figures, best_share);
    if (!usual) continue;
    for (const auto& [figure, pair_test] : figures) {
      const bool slow = relative_rate(*figure) < *usual * slowest_healthy_share;
      if (!is_held_to_line_rate(*figure)) figure->expected = usual;
      figure->status = slow ? Status::fail : Status::pass;
      pair_test->status = std::max(pair_test->status, figure->status);
    }
  }
}

PortHealth port_health(const std::vector<PairTest>& pair_tests) {
  PortHealth ports;
  for (const PairTest& pair_test : pair_tests) {
    if (pair_test.status != Status::pass) continue;
    for (const std::string& host : pair_test.hosts) ports.healthy.emplace(host, pair_test.rail);
  }
  for (const PairTest& pair_test : pair_tests) {
    for (std::size_t end = 0; end < 2 && is_faulty(pair_test); ++end) {
      const Port port{pair_test.hosts[end], pair_test.rail};
      if (ports.healthy.contains(port)) continue;
      const bool witnessed = ports.healthy.contains({pair_test.hosts[1 - end], pair_test.rail});
      if (witnessed) ports.faulty.insert(port);
    }
  }
  return ports;
}

}  // namespace gpuvet::fleet
