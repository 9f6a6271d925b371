#include "expect/grading.hpp"

namespace gpuvet::expect {
namespace {

bool could_carry(const Expectation& path, double value) {
  return value <= path.nominal.gbps * 1.03;
}

/// The slowest wiring that could have carried the figure; failing that, the fastest.
const Expectation& best_fit(const std::vector<Expectation>& designs, double value) {
  const auto rank = [value](const Expectation& path) {
    return could_carry(path, value) ? std::pair(0, path.nominal.gbps)
                                    : std::pair(1, -path.nominal.gbps);
  };
  return *std::min_element(
      designs.begin(), designs.end(),
      [&](const Expectation& one, const Expectation& other) { return rank(one) < rank(other); });
}

bool is_primary(const Measurement& measurement, Wire wire) {
  const MetricRow& row = row_of(measurement.metric);
  if (measurement.all_at_once || row.judging != Judging::judged) return false;
  const bool by_kernel = measurement.engine == Engine::sm;
  if (row.scope == Scope::host) return !by_kernel;
  if (row.scope != Scope::direct) return true;
  // A kernel's reads over PCIe wait out each round trip, which differs from CPU to CPU.
  const bool reads = measurement.direction == Direction::pull || measurement.metric == Metric::get;
  return is_direct(measurement) && !(by_kernel && reads && wire == Wire::pcie);
}

/// The size from which start-up costs and caches no longer show in the rate.
Bytes plateau(Metric metric, const Expectation& path) {
  const auto moved_in = [&](double microseconds) {
    return Bytes{static_cast<std::uint64_t>(std::min(path.healthy.gbps, 1e6) * 1e3 * microseconds)};
  };
  if (scope_of(metric) == Scope::group) return mib(path.wire == Wire::nvlink ? 256 : 32);
  if (path.wire == Wire::local) return std::max(mib(128), moved_in(30));
  return std::max(mib(16), moved_in(is_duplex(metric) && joins_two_gpus(metric) ? 75 : 150));
}

Status status_against(const Measurement& measurement, Rate healthy) {
  if (measurement.value >= healthy.gbps * pass_share) return Status::pass;
  const double best = std::max(measurement.value, measurement.high.value_or(0));
  // A host shares its memory and its root with other work. A link that reaches the line in some
  // samples is sound, and warning of the others would make the verdict flap.
  constexpr double unsteady_share = 0.75;
  if (scope_of(measurement.metric) == Scope::host && best >= healthy.gbps * pass_share &&
      measurement.value >= healthy.gbps * unsteady_share) {
    return Status::pass;
  }
  return best < healthy.gbps * fail_share ? Status::fail : Status::warn;
}

}  // namespace

Grade grade(const RateModel& rate_model, const Measurement& measurement) {
  const Outlook outlook = rate_model.outlook(measurement);
  if (outlook.designs.empty()) return {.primary = is_primary(measurement, Wire::unknown)};
  const Expectation& path = best_fit(outlook.designs, measurement.value);
  const Bytes size = rate_model.machine().unscaled(measurement.bytes);
  Grade result{.expectation = path,
               .primary = is_primary(measurement, path.wire),
               .too_small = size.count > 0 && size < plateau(measurement.metric, path),
               .status = status_against(measurement, path.healthy)};
  if (result.status != Status::fail) return result;
  for (const Expectation& rare : outlook.excuses) {
    if (could_carry(rare, measurement.value) &&
        status_against(measurement, rare.healthy) == Status::pass) {
      result.excuse = rare;
      result.status = Status::warn;
    }
  }
  return result;
}

}  // namespace gpuvet::expect
