#pragma once

// Deadlines, in real time.

#include <algorithm>
#include <functional>
#include <thread>

#include "model/values/units.hpp"

namespace gpuvet {

using Clock = std::chrono::steady_clock;

inline Clock::time_point after(Seconds time, Clock::time_point start = Clock::now()) {
  return start + std::chrono::duration_cast<Clock::duration>(time);
}

/// A timeout for `poll`, of a minute at most.
inline int milliseconds_until(Clock::time_point deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
  return static_cast<int>(std::clamp<std::int64_t>(left, 0, 60'000));
}

/// Calls `done` until it is true, or returns false at `deadline`. It sleeps in between, longer as
/// the wait goes on, since a process that spins would slow the measurements.
inline bool poll_until(const std::function<bool()>& done, Clock::time_point deadline) {
  using std::chrono::microseconds;
  for (const auto start = Clock::now(); !done();) {
    const auto now = Clock::now();
    if (now >= deadline) return done();
    std::this_thread::sleep_for(
        std::clamp<Clock::duration>((now - start) / 8, microseconds(20), microseconds(2'000)));
  }
  return true;
}

}  // namespace gpuvet
