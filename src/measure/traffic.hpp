#pragma once

#include "measure/worker_state.hpp"

namespace gpuvet::measure {

/// How far some GPUs' byte counters rise while it lives.
class TrafficMeter {
 public:
  /// More could wrap the 32-bit PCIe counters twice.
  static constexpr Bytes most_payload = gib(1);

  TrafficMeter(const WorkerState& worker, const std::vector<int>& gpus);

  /// Leaves out GPUs that have no counter.
  std::vector<Traffic> per_byte_of(Bytes payload) const;

 private:
  const WorkerState& worker_;
  std::vector<std::pair<int, discover::ByteCounts>> before_;
};

}  // namespace gpuvet::measure
