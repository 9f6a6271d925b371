#pragma once

// Joins what each rank read in its own log.

#include "nccl/job.hpp"

namespace gpuvet::nccl {

/// One for each node that loaded NCCL, from one for each rank.
std::vector<NcclSetup> setups_by_node(const Job& job, const std::vector<NcclSetup>& of_ranks,
                                      bool started);

}  // namespace gpuvet::nccl
