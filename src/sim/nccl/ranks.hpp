#pragma once

// The stand-in for NCCL on a simulated machine. Its ranks are contexts in this process.

#include "comm/nccl/job.hpp"
#include "sim/network.hpp"

namespace gpuvet::sim {

/// For a job on one node. `platform` must outlive the ranks.
nccl::RankStarter nccl_ranks(const Options& simulation, driver::Platform& platform);

/// Starts the `count` ranks that one node has in a job on several. `link` sends to all the others.
using NetworkRankStarter =
    std::function<nccl::Ranks(const nccl::Job&, std::size_t count, const NetworkLink& link)>;
NetworkRankStarter network_ranks(const Options& simulation);

}  // namespace gpuvet::sim
