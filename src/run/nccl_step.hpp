#pragma once

// Where the NCCL exercise meets a run: on NVIDIA's library, or on the simulator with its faults.

#include "measure/step_context.hpp"
#include "sim/simulator.hpp"

namespace gpuvet::run {

/// `time_left` is the whole run's, some of which must remain for the steps that close it.
Observations run_nccl_step(measure::WorkerState& worker, const Step& step,
                           const std::optional<sim::Options>& simulation,
                           std::optional<Seconds> time_left);

}  // namespace gpuvet::run
