#pragma once

// The transport that NCCL chose between nodes, and the user's settings that can slow NCCL down.

#include "judge/wording.hpp"

namespace gpuvet::judge {

bool uses_sockets(const NcclSetup& setup);
/// It sends by RDMA, and all of that passes through host memory.
bool lacks_gpu_direct(const NcclSetup& setup);

/// TCP on a node that has RDMA adapters, or RDMA without GPUDirect. `others_use_rdma` says that
/// similar nodes do better.
std::optional<Finding> network_transport_fault(const Machine& machine, const NcclSetup& setup,
                                               bool others_use_rdma = false);

/// /dev/shm could not hold what NCCL needs there.
std::optional<Finding> small_shared_memory(const Machine& machine, const NcclSetup& setup);

/// What a setting takes away.
enum class SettingCost { peer_access, shared_memory, nvls, rdma, gpu_direct, speed };

/// The first of the user's settings that takes `cost` away, as a cause.
std::optional<Cause> setting_that_costs(const NcclSettings& settings, SettingCost cost);

}  // namespace gpuvet::judge
