// The tables of `bandwidth --path nvshmem`: put and get between PEs 0 and 1, size by size.
//
// One sample is a window of transfers, each to a place of its own, and all of it is checked. Each
// PE sends from the first half of its memory, and receives in the second.

#include <fmt/format.h>

#include "comm/pes/exercise/exercise.hpp"
#include "model/values/text.hpp"

namespace gpuvet::pes {
namespace {

/// From a kernel, a larger transfer is shared out in calls of this size.
constexpr Bytes largest_kernel_call = kib(2);
/// Beyond this, one thread's latency is only its rate over again.
constexpr Bytes largest_for_latency = kib(64);

struct Column {
  Metric metric;
  std::optional<ThreadGroup> scope;  ///< empty on a stream
  int from = 0;                      ///< the PE whose data it is

  Way way() const {
    return has(std::array{Metric::put, Metric::put_duplex, Metric::put_latency}, metric) ? Way::put
                                                                                         : Way::get;
  }
};

/// The simulator moves real bytes, so its windows are small.
Bytes usual_window(const Exercise& exercise) {
  return exercise.machine().simulation.empty() ? mib(256) : kib(64);
}

Call call_for(const Exercise& exercise, const Column& column, Bytes size, Bytes half) {
  const bool latency = is_latency(column.metric);
  const bool on_stream = !column.scope;
  const Bytes window = std::min(usual_window(exercise), half);
  // Only so many calls can wait on a stream behind the timer's gate.
  const std::uint64_t most = on_stream || latency ? 64 : 1024;
  const std::uint64_t transfers = std::clamp<std::uint64_t>(window.count / size.count, 1, most);
  return {.verb = Verb::timed,
          .origin = on_stream ? Origin::stream : Origin::kernel,
          .way = column.way(),
          .form = on_stream && !latency ? Form::non_blocking : Form::blocking,
          .at = {half, size * transfers},
          .to_the_end = on_stream,
          .together = is_duplex(column.metric) && exercise.overlaps(),
          .piece = on_stream || latency ? size : std::min(size, largest_kernel_call),
          .scope = column.scope.value_or(ThreadGroup::block),
          .serial = latency};
}

/// Empty when the data came out wrong.
std::optional<Seconds> sample_window(Exercise& exercise, const Column& column, const Call& timed) {
  const std::array seeds{exercise.fresh_seed(), exercise.fresh_seed()};
  const bool duplex = is_duplex(column.metric);
  const auto sends = [&](int pe) { return pe == column.from || duplex; };
  const auto seed_of = [&](int pe) { return seeds.at(static_cast<std::size_t>(pe)); };
  exercise.turn([&](int pe) {
    return sends(pe) ? Script{{.verb = Verb::fill, .at = {{}, timed.at.size}, .seed = seed_of(pe)}}
                     : Script{};
  });
  const auto said = exercise.turn([&](int pe) {
    Call own = timed;
    own.peer = 1 - pe;
    return sends(column.way() == Way::put ? pe : 1 - pe) ? Script{own} : Script{};
  });
  const auto arrival = [&](int pe) {
    return Call{.verb = Verb::verify, .at = timed.at, .seed = seed_of(1 - pe)};
  };
  const auto found =
      exercise.turn([&](int pe) { return sends(1 - pe) ? Script{arrival(pe)} : Script{}; });
  for (const int pe : {0, 1}) {
    const auto blame = [&] {
      return BadTransfer{1 - pe, pe,
                         fmt::format("a {} of {} ({})", name_of(timed.way), to_string(timed.piece),
                                     name_of(timed.origin))};
    };
    for (const Answer& answer : found[static_cast<std::size_t>(pe)]) {
      if (!exercise.judge(arrival(pe), answer, blame)) return std::nullopt;
    }
  }
  return exercise.time_together(said);
}

void measure_cell(Exercise& exercise, const Column& column, Bytes size, Bytes half, int run) {
  const Call timed = call_for(exercise, column, size, half);
  Measurement figure =
      exercise.figure_of(column.metric, {column.from, 1 - column.from}, timed.origin, size);
  figure.variant = column.scope ? Variant::from_kernel : Variant::on_stream;
  figure.scope = column.scope;
  figure.run = run;
  const Bytes moved = timed.at.size;
  exercise.measure(std::move(figure), 3, [&]() -> std::optional<double> {
    const std::optional<Seconds> time = sample_window(exercise, column, timed);
    if (!time) return std::nullopt;
    if (is_latency(column.metric)) return time->count() * 1e6 * size.real() / moved.real();
    return (moved / *time).gbps * (is_duplex(column.metric) ? 2 : 1);
  });
}

}  // namespace

Bytes tables_memory(const Exercise& exercise, const Purpose& purpose, Bytes room) {
  const Bytes wanted = std::max(purpose.sizes.back(), usual_window(exercise)).rounded_up(kib(4));
  // `room` leaves half of the free memory alone, which a size that was asked for by name need not.
  return std::min(wanted, room.rounded_down(kib(4)) * 7 / 8).rounded_down(kib(4)) * 2;
}

void measure_tables(Exercise& exercise, const Purpose& purpose, Bytes memory) {
  std::vector<Column> columns;
  for (const Metric metric : {Metric::put, Metric::get, Metric::put_duplex, Metric::get_duplex,
                              Metric::put_latency, Metric::get_latency}) {
    columns.push_back({metric, std::nullopt});
    for (const ThreadGroup scope : every<ThreadGroup>()) columns.push_back({metric, scope});
  }
  const Bytes half = memory / 2;
  if (purpose.sizes.back() > half) {
    exercise.seen().skipped.push_back({Check::pes,
                                       "there is no room for transfers above " + to_string(half),
                                       exercise.gpus(), true});
  }
  for (int run = 0; run < purpose.repeat; ++run) {
    for (const Bytes size : purpose.sizes) {
      for (const Column& column : columns) {
        if (size > half || (is_latency(column.metric) && size > largest_for_latency)) continue;
        measure_cell(exercise, column, size, half, run);
        if (!exercise.seen().defects.empty()) return;
      }
    }
  }
  // A path can be slow in one direction alone.
  if (exercise.gpus().size() > 1 && purpose.sizes.back() <= half)
    measure_cell(exercise, {Metric::put, std::nullopt, 1}, purpose.sizes.back(), half, 0);
}

}  // namespace gpuvet::pes
