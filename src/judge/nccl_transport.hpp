#pragma once

// What NCCL chose for the way between nodes, held against what the node has.

#include "model/report.hpp"

namespace gpuvet::judge {

bool uses_sockets(const NcclSetup& setup);
/// It sends by RDMA, and all of that passes through host memory.
bool lacks_gpu_direct(const NcclSetup& setup);

/// TCP on a node that has RDMA adapters, or RDMA without GPUDirect. `others_use_rdma` says that
/// like nodes do better.
std::optional<Finding> network_transport_fault(const Machine& machine, const NcclSetup& setup,
                                               bool others_use_rdma = false);

}  // namespace gpuvet::judge
