// Which collective a table is of, and on how many ranks. nccl-tests' PERFORMANCE.md gives the
// factor between its two rates.

#include <cmath>

#include "import/formats/nccl/run.hpp"
#include "import/text/words.hpp"

namespace gpuvet::importer {
namespace {

/// Both rates are rounded to two decimals.
bool fits_ratio(const NcclRow& row, double factor) {
  return std::abs(row.algbw.value_or(0) * factor - row.busbw) <= 0.0051 * (1 + factor);
}

}  // namespace

std::optional<Metric> collective_named(std::string_view program) {
  std::string name = lower_case(program);
  std::erase_if(name, [](char letter) { return letter == '_' || letter == '-'; });
  // Those whose names hold another's come first.
  for (const Metric metric :
       {Metric::allreduce, Metric::allgather, Metric::reducescatter, Metric::alltoall,
        Metric::sendrecv, Metric::broadcast, Metric::reduce, Metric::gather, Metric::scatter}) {
    if (contains(name, name_of(metric))) return metric;
  }
  return std::nullopt;
}

std::optional<Metric> collective_of(const NcclRow& row, std::optional<int> ranks) {
  if (!row.algbw) return std::nullopt;
  if (fits_ratio(row, 1)) {
    if (row.rooted) return row.reduces ? Metric::reduce : Metric::broadcast;
    if (row.only_moves) return std::nullopt;
    return row.never_in_place || ranks > 2 ? Metric::sendrecv : Metric::allreduce;
  }
  if (row.busbw > *row.algbw) return Metric::allreduce;
  // Nothing tells a gather from a scatter, and one link limits both alike.
  if (row.rooted) return Metric::gather;
  if (row.reduces) return Metric::reducescatter;
  return row.never_in_place ? Metric::alltoall : Metric::allgather;
}

std::optional<int> ranks_of(const NcclRow& row, Metric collective, std::optional<int> claimed) {
  const bool tells = row.algbw >= 0.5 && bus_factor(collective, 2) != bus_factor(collective, 3);
  if (!tells || (claimed > 0 && fits_ratio(row, bus_factor(collective, *claimed)))) return claimed;
  // Many ranks give nearly the same factor, and jobs come in round sizes.
  constexpr int most_ranks = 16384;
  std::optional<int> roundest;
  const auto roundness = [](int ranks) { return std::min(ranks & -ranks, 64); };
  for (int ranks = 1; ranks <= most_ranks; ranks += ranks < 64 ? 1 : 4) {
    if (fits_ratio(row, bus_factor(collective, ranks)) &&
        (!roundest || roundness(ranks) > roundness(*roundest)))
      roundest = ranks;
  }
  return roundest ? roundest : claimed;
}

}  // namespace gpuvet::importer
