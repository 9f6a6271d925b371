#pragma once

#include "comm/rdma/messages.hpp"
#include "process/helper.hpp"

namespace gpuvet::rdma {

/// All rails at once between two nodes, each of which has one helper.
struct PairJob {
  std::vector<std::string> hosts;
  std::vector<std::vector<RdmaPort>> ends;  ///< by node, and then by rail
  std::uint32_t seed = 0;
  Seconds timeout{};
  Clock::time_point deadline;
};

/// Whatever goes wrong is in the result. Its `host_states` are one for each node, and give how far
/// each port's counters rose.
Observations exercise_pair(const PairJob& job, const std::function<process::Helpers()>& start_all);

}  // namespace gpuvet::rdma
