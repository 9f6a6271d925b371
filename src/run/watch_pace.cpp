#include "run/watch_pace.hpp"

#include <poll.h>

#include "model/values/clock.hpp"

namespace gpuvet::run {

Seconds pace_samples(const Job& job, Seconds left, const TakeSample& take) {
  constexpr int samples_between_counters = 10;
  constexpr Seconds for_last_sample{0.5};
  const bool simulated = job.simulation.has_value();
  const Seconds length = std::min(job.request.duration, left - for_last_sample);
  // A second, unless the watch is so short that this would give only a few samples.
  const Seconds period = std::clamp(length / 10, Seconds{0.2}, Seconds{1});
  const Clock::time_point start = Clock::now();
  pollfd stop{job.stop_descriptor, POLLIN, 0};
  Seconds elapsed{};
  bool going = take({}, elapsed);
  for (int count = 1; going; ++count) {
    const Seconds due = std::min(period * count, length);
    const Seconds wait = std::max(due - elapsed, Seconds{});
    const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(wait).count();
    const bool last =
        poll(&stop, 1, simulated ? 0 : static_cast<int>(milliseconds)) != 0 || due >= length;
    const bool counters = last || count % samples_between_counters == 0;
    going = take({counters, simulated ? wait : Seconds{}}, due) && !last;
    elapsed = simulated ? due : Clock::now() - start;
  }
  return elapsed;
}

}  // namespace gpuvet::run
