#pragma once

// Ranks on NVIDIA's library: each is this program started again, or a helper that is spare.

#include "comm/nccl/job.hpp"
#include "driver/platform.hpp"
#include "process/spare_helpers.hpp"

namespace gpuvet::nccl {

/// The first argument of such a process. Its second is the library's path. With none, it prints
/// the path of the library that the loader finds.
constexpr std::string_view rank_argument = "--nccl-rank";

/// The life of that process. `adjust` can change its platform first.
int serve_as_rank(std::span<const std::string> arguments,
                  const std::function<void(driver::Platform&)>& adjust);

/// What such a process does with each order. `arguments` start with the library's path.
process::Service rank_service(std::span<const std::string> arguments,
                              const std::function<void(driver::Platform&)>& adjust = {});

/// Looks for the library when it is first called. `spare` must outlive it.
RankStarter real_ranks(process::SpareHelpers& spare);
RankStarter real_ranks(const std::string& library, const std::string& program = "/proc/self/exe");

/// NCCL's first warnings.
std::string error_lines_in(std::string_view log);
/// Removes the files in /dev/shm that a rank made, which stay if it is stopped while it connects.
void remove_shared_memory(std::string_view log);

/// The NCCL that a job started here would load: the active Python's wheel, or else the loader's.
/// Failing those, one that was installed with `program`. Throws process::Unavailable, with the
/// command that installs it.
std::string find_library(const std::string& program = "/proc/self/exe",
                         const process::Environment& environment = process::current_environment());

}  // namespace gpuvet::nccl
