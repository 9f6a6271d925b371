#pragma once

#include "pes/team.hpp"

namespace gpuvet::pes {

/// Shares PEs out among `gpus`: `asked` in all, or else one a GPU, and two on a GPU that is alone.
///
/// NVSHMEM needs peer access between all GPUs of a job, and the same number of PEs on each. So
/// there is a job for each set of GPUs that reach one another, and `asked` can leave GPUs out.
std::vector<Job> form_jobs(const Machine& machine, const std::vector<int>& gpus,
                           std::optional<int> asked);

}  // namespace gpuvet::pes
