#include "run/worker_timeouts.hpp"

namespace gpuvet::run {
namespace {

constexpr double step_backstop = 6;
/// A step in helper processes makes many requests, each with a deadline that names the stuck rank.
/// The supervisor waits longer, so that those deadlines come first.
constexpr double helper_step_turns = 4;
constexpr double discovery_backstop = 12;
constexpr double most_of_the_time = 0.8;

}  // namespace

Wait WorkerTimeouts::within_limit(Seconds usual, double share, Seconds least) const {
  const Seconds fitted = std::max(least, Seconds(limit_ - Clock::now()) * share);
  return {std::min(usual, fitted), fitted < usual};
}

Wait WorkerTimeouts::for_start() const { return {step_timeout_ * discovery_backstop}; }

Wait WorkerTimeouts::for_discovery() const {
  return within_limit(for_start().length, most_of_the_time, step_timeout_);
}

Wait WorkerTimeouts::for_round(const Round& round, const Machine& machine, bool second) const {
  Seconds longest{};
  Seconds duration{};
  bool long_silences = machine.instrumented;
  for (const Lane& lane : round) {
    for (const Step& step : lane) {
      const double turns = is_exercise(step) ? helper_step_turns : 1;
      longest = std::max(longest, allowance(step, machine, step_timeout_) * turns);
      duration = std::max(duration, step.duration);
      long_silences = long_silences || is_exercise(step);
    }
  }
  const Seconds usual = longest * step_backstop;
  if (long_silences) return {usual};
  return second ? within_limit(usual, most_of_the_time, duration + step_timeout_ / 2)
                : within_limit(usual, 1.0 / 3, duration + step_timeout_ * 1.1);
}

Wait WorkerTimeouts::for_clean_up() const { return {step_timeout_ * step_backstop}; }

Wait WorkerTimeouts::for_exit(const Machine& machine) const {
  constexpr Seconds for_contexts{10};
  // Without persistence mode, the last process to leave shuts each GPU down, one after another.
  constexpr Seconds for_each_gpu{5};
  constexpr long unknown_count = 8;
  const auto cold =
      std::ranges::count_if(machine.gpus, [](const Gpu& gpu) { return gpu.persistence != true; });
  return within_limit(for_contexts + for_each_gpu * (machine.gpus.empty() ? unknown_count : cold),
                      1, for_contexts);
}

}  // namespace gpuvet::run
