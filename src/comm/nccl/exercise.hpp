#pragma once

// What one NCCL job does, whether its ranks are processes here, on other nodes, or simulated.

#include "comm/nccl/job.hpp"

namespace gpuvet::nccl {

/// Starts counting the bytes on the GPUs' wires. Its result says how many went per byte of payload.
using TrafficProbe = std::function<std::function<std::vector<Traffic>(Bytes payload)>()>;

struct Workload {
  std::vector<Metric> collectives;
  std::vector<Bytes> sizes;  ///< of the whole array, in rising order
  int repeat = 1;
  bool latency = false;
  bool shm_short = false;   ///< the usual buffers would not fit, if NCCL keeps them in /dev/shm
  std::uint64_t scale = 1;  ///< see Machine
  std::uint32_t seed = 0;
  TrafficProbe probe;  ///< for the largest all-reduce
  Clock::time_point deadline = Clock::time_point::max();
};

/// Whatever goes wrong is in the result. `start` gives all of the job's ranks, in order, and they
/// have been stopped when it returns.
Observations exercise(const Job& job, const Workload& workload,
                      const std::function<Ranks()>& start);

}  // namespace gpuvet::nccl
