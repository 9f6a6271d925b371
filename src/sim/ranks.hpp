#pragma once

// The faults of a job with several ranks.

#include "sim/simulator.hpp"

namespace gpuvet::sim {

/// What else the job does.
enum class Company { none, cluster, across };

/// The faults that are for every rank or for this one, without their "rank=R/". Throws UsageError.
std::vector<std::string> faults_of_rank(const std::vector<std::string>& specs,
                                        std::optional<int> rank, int ranks);

/// Throws UsageError for a fault that such a job would never meet.
void validate(const Options& options, Company company, bool own_adapters);

/// Stops this process, if a fault says so.
void freeze_if_planted(const Options& options);

}  // namespace gpuvet::sim
