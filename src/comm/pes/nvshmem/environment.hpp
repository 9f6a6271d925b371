#pragma once

// The variables that NVSHMEM is run with.

#include "driver/platform.hpp"
#include "process/spawn.hpp"

namespace gpuvet::pes {

using process::Environment;

/// `user`'s variables, less those of NVSHMEM that would take the PEs off this machine or fail them
/// for no fault of its own.
Environment pe_environment(const Environment& user);

/// `user`'s variables with NVSHMEM's own kept, since they describe the site's network.
Environment network_environment(const Environment& user);

/// Why NVSHMEM would find no way to another node; empty when it might.
std::string network_obstacle(const Environment& user, driver::Host& host);

}  // namespace gpuvet::pes
