#pragma once

// Ranks on NVIDIA's library: each is this program, started again.

#include "driver/platform.hpp"
#include "nccl/job.hpp"

namespace gpuvet::nccl {

/// The first argument of such a process. Its second is the library's path. With none, it prints
/// the path of the library that the loader finds.
constexpr std::string_view rank_argument = "--nccl-rank";

/// The life of that process. `adjust` can change its platform first.
int serve_as_rank(std::span<const std::string> arguments,
                  const std::function<void(driver::Platform&)>& adjust);

/// Looks for the library when it first starts a rank.
RankStarter real_ranks();
RankStarter real_ranks(const std::string& library, const std::string& program = "/proc/self/exe");

/// NCCL's first warnings.
std::string complaint_in(std::string_view log);
/// Removes the files in /dev/shm that a rank made, which stay if it is stopped while it connects.
void remove_shared_memory(std::string_view log);

}  // namespace gpuvet::nccl
