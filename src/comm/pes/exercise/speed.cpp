// The bandwidth of put and get and their latency, both ways round a ring, one pair at a time.

#include <fmt/format.h>

#include "comm/pes/exercise/exercise.hpp"
#include "model/topology.hpp"

namespace gpuvet::pes {
namespace {

constexpr int samples_taken = 5;
constexpr Bytes least_timed{16};

struct Trial {
  Metric metric;
  Origin origin;
  Form form;
  Bytes size;
};

/// One transfer of fresh data, checked where it lands. Empty when it was wrong.
std::optional<Seconds> sample(Exercise& exercise, int from, int to, const Trial& trial) {
  const bool put = trial.metric != Metric::get && trial.metric != Metric::get_latency;
  const Seed seed = exercise.fresh_seed();
  const Span target{from == to ? trial.size : Bytes{}, trial.size};
  const Call fill{.verb = Verb::fill, .at = {{}, trial.size}, .seed = seed};
  const Call timed{
      .verb = Verb::timed,
      .origin = trial.origin,
      .way = put ? Way::put : Way::get,
      .form = trial.form,
      .peer = put ? to : from,
      .at = target,
      .seed = seed,
      .to_the_end = exercise.job().remote,
      .piece = trial.metric == Metric::get_latency ? word_size : Bytes{},
      .scope = trial.metric == Metric::get_latency ? ThreadGroup::thread : ThreadGroup::block,
      .serial = trial.metric == Metric::get_latency};
  const Call verify{.verb = Verb::verify, .at = target, .seed = seed};

  const Answers sender = exercise.solo(from, put ? Script{fill, timed} : Script{fill});
  const Answers receiver = exercise.solo(to, put ? Script{verify} : Script{timed, verify});
  const bool right = exercise.judge(verify, receiver.back(), [&] {
    return BadTransfer{from, to,
                       fmt::format("a {} of {} ({})", name_of(timed.way), to_string(trial.size),
                                   name_of(trial.origin))};
  });
  if (!right) return std::nullopt;
  return put ? sender.back().time : receiver.front().time;
}

void measure_trial(Exercise& exercise, int from, int to, const Trial& trial) {
  const bool latency = is_latency(trial.metric);
  Measurement figure =
      exercise.figure_of(trial.metric, {from, to}, trial.origin, latency ? word_size : trial.size);
  figure.variant = from_any_name<Variant>(name_of(trial.origin));
  exercise.measure(std::move(figure), samples_taken, [&]() -> std::optional<double> {
    const std::optional<Seconds> time = sample(exercise, from, to, trial);
    if (!time) return std::nullopt;
    // A machine that is scaled down runs through time as much faster.
    const Seconds each_word =
        exercise.machine().unscaled(*time) / (trial.size.real() / word_size.real());
    return latency ? each_word.count() * 1e6 : (trial.size / *time).gbps;
  });
}

/// Each PE and the next, and then the other way, less those pairs whose GPUs have been covered.
std::vector<std::pair<int, int>> ring(const Exercise& exercise) {
  std::vector<std::pair<int, int>> pairs;
  std::vector<std::pair<int, int>> covered;
  for (const bool back : {false, true}) {
    for (int pe = 0; pe < exercise.size(); ++pe) {
      const int next = exercise.peers_of(pe).front();
      const auto [from, to] = back ? std::pair(next, pe) : std::pair(pe, next);
      const std::pair gpus{exercise.job().gpu(from).index, exercise.job().gpu(to).index};
      if (has(covered, gpus)) continue;
      covered.push_back(gpus);
      pairs.emplace_back(from, to);
    }
  }
  return pairs;
}

bool over_pcie(const Exercise& exercise, int from, int to) {
  const int source = exercise.job().gpu(from).index;
  const int target = exercise.job().gpu(to).index;
  return source != target && route_between(exercise.machine(), source, target).nvlinks == 0;
}

Bytes latency_size(const Exercise& exercise) {
  return std::max(least_timed, exercise.machine().scaled(kib(1)).rounded_down(least_timed));
}

}  // namespace

Bytes timed_size(const Exercise& exercise, Bytes room) {
  Bytes size = exercise.machine().scaled(gib(1));
  while (size > room && size > exercise.machine().scaled(mib(16))) size = size / 2;
  if (exercise.size() == 1) size = size / 2;  // a lone PE holds the source and the target
  return std::max(size.rounded_down(least_timed * 8), least_timed * 8);
}

Bytes speed_memory(const Exercise& exercise, Bytes timed) {
  return std::max(timed * (exercise.size() == 1 ? 2 : 1), small_stage_memory);
}

void measure_speed(Exercise& exercise, Bytes timed) {
  for (const auto& [from, to] : ring(exercise)) {
    const Bytes size = over_pcie(exercise, from, to) ? timed / 8 : timed;
    for (const Metric metric : {Metric::put, Metric::get}) {
      measure_trial(exercise, from, to, {metric, Origin::stream, Form::blocking, size});
      // Over a network, each block's piece is a request to a CPU thread, and that would be timed.
      if (exercise.job().remote) continue;
      measure_trial(exercise, from, to, {metric, Origin::kernel, Form::blocking, size});
    }
    measure_trial(
        exercise, from, to,
        {Metric::put_latency, Origin::kernel, Form::word_by_word, latency_size(exercise)});
    measure_trial(exercise, from, to,
                  {Metric::get_latency, Origin::kernel, Form::blocking, latency_size(exercise)});
  }
}

}  // namespace gpuvet::pes
