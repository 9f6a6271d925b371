#pragma once

// NCCL's variables: those of the user, and those that gpuvet lays over them.

#include "comm/nccl/job.hpp"
#include "driver/platform.hpp"

namespace gpuvet::nccl {

/// What a job started here would be told, by the environment and then by NCCL's files.
NcclSettings user_settings(const process::Environment& environment, driver::Host& host);

/// Whether a version such as "2.28.9" is older than a release. The simulator's is the newest.
bool is_older(std::string_view version, std::array<int, 3> release);

/// From 2.24 until 2.26.5, NCCL crashes where cuMem host memory is broken, as in Docker by default.
bool meets_cumem_fault(const NcclSetup& loaded);
/// Whether the buffers between GPUs that lack peer access would lie in /dev/shm.
bool buffers_in_shm(const NcclSetup& loaded);
/// Whether ranks that share a GPU have to pass for separate nodes.
bool needs_sockets(const NcclSetup& loaded, Reach reach);

/// What one rank must set before NCCL reads its variables. They win over the user's and over the
/// files. Throws process::Unavailable.
NcclSettings own_settings(const NcclSetup& loaded, int rank, const Mode& mode);

}  // namespace gpuvet::nccl
