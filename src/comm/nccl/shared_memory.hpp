#pragma once

// What NCCL takes of /dev/shm. Between GPUs that it does not join by peer access, each connection
// has a buffer in host memory, and without cuMem that is a file there.

#include "model/machine.hpp"
#include "model/nccl.hpp"

namespace gpuvet::nccl {

/// For the rings, the trees and an all-to-all of that many ranks, with the default settings.
Bytes shared_memory_for_job(int ranks);
/// Whether some of these GPUs would connect through host memory, and less than that is free.
bool is_short_of_shared_memory(const Machine& machine, const std::vector<int>& gpus, int ranks);

/// What each rank that sends over a network takes besides, in NCCL 2.32.7. Earlier ones take less.
constexpr Bytes proxy_pool_size{73'138'860};

/// One ring with small buffers, which still lets every element be checked.
NcclSettings small_buffer_settings();

}  // namespace gpuvet::nccl
