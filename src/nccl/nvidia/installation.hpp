#pragma once

#include "process/spawn.hpp"

namespace gpuvet::nccl {

/// The NCCL that a job started here would load: the active Python's wheel, or else the loader's.
/// Failing those, one that was installed with `program`. Throws process::Unavailable, with the
/// command that installs it.
std::string find_library(const std::string& program = "/proc/self/exe",
                         const process::Environment& environment = process::current_environment());

}  // namespace gpuvet::nccl
