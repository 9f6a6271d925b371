#pragma once

#include "comm/rdma/node_ports.hpp"

namespace gpuvet::rdma {

/// The `rdma` check of one node: each port writes to itself and reads back, all at once. A port
/// that is slow then runs alone. One that is still slow, or that goes wrong, runs once more on host
/// memory, which tells the adapter from its way to the GPU. Throws as `NodePorts` does.
Observations check_loopback(NodePorts& node, const Machine& machine, const std::vector<int>& gpus,
                            std::uint32_t seed, Seconds timeout);

}  // namespace gpuvet::rdma
