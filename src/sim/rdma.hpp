#pragma once

// Simulated adapters. Their data really moves, through the machine's faults, and only their times
// are modelled.

#include "comm/rdma/port.hpp"
#include "process/helper.hpp"
#include "sim/network.hpp"

namespace gpuvet::sim {

/// Ports that can only be connected to themselves.
rdma::OpenPort loopback_ports(const Options& simulation);

/// One node's helper for a round between two nodes.
std::unique_ptr<process::Helper> rdma_helper(const Options& simulation, NetworkLink link);

}  // namespace gpuvet::sim
