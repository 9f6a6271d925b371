#pragma once

// When `watch` takes its samples. A simulated machine lets the time pass by itself, at once.

#include "run/messages.hpp"
#include "run/supervisor.hpp"

namespace gpuvet::run {

/// Takes one sample, so long after the start. False when it did not come.
using TakeSample = std::function<bool(const Sampling&, Seconds)>;

/// Goes on until the job's duration is over, the time that is `left` nearly is, or the job is told
/// to stop. The last sample has the counters. Returns how long that took.
Seconds pace_samples(const Job& job, Seconds left, const TakeSample& take);

}  // namespace gpuvet::run
