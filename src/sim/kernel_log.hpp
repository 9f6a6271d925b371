#pragma once

#include "sim/hardware.hpp"

namespace gpuvet::sim {

/// How long a simulated machine has been up when a run starts.
constexpr std::chrono::days time_in_service{400};

/// The records of /dev/kmsg from before the run, or those from during it.
std::string kernel_log(const Hardware& hardware, bool during_run);

}  // namespace gpuvet::sim
