#pragma once

// Where the PE exercise meets a run: on NVSHMEM, or on the simulator with its faults.

#include "measure/step_context.hpp"
#include "sim/simulator.hpp"

namespace gpuvet::run {

/// Not from inside `Host::run_together`, which it uses itself.
Observations run_pe_step(measure::WorkerState& worker, const Step& step,
                         const std::optional<sim::Options>& simulation);

}  // namespace gpuvet::run
