#include "measure/traffic.hpp"

namespace gpuvet::measure {

TrafficMeter::TrafficMeter(const WorkerState& worker, const std::vector<int>& gpus)
    : worker_(worker) {
  for (const int gpu : gpus) {
    if (!before_.empty() && before_.back().first == gpu) continue;
    before_.emplace_back(gpu, worker.monitor.byte_counts(worker.machine.gpu(gpu)));
  }
}

std::vector<Traffic> TrafficMeter::per_byte_of(Bytes payload) const {
  using Count = std::optional<std::uint64_t>;
  const auto rise = [&](Count before, Count after, bool wraps) -> std::optional<double> {
    // A counter that does not wrap and yet falls was reset, and says nothing.
    if (!before || !after || (!wraps && *after < *before)) return std::nullopt;
    const std::uint64_t bytes = *after - *before;
    return Bytes{wraps ? bytes & 0xFFFFFFFFU : bytes}.real() /
           worker_.machine.unscaled(payload).real();
  };
  std::vector<Traffic> traffic;
  for (const auto& [gpu, before] : before_) {
    const discover::ByteCounts after = worker_.monitor.byte_counts(worker_.machine.gpu(gpu));
    const Traffic risen{gpu, rise(before.nvlink_sent, after.nvlink_sent, false),
                        rise(before.nvlink_received, after.nvlink_received, false),
                        rise(before.pcie_sent, after.pcie_sent, true),
                        rise(before.pcie_received, after.pcie_received, true)};
    if (risen.nvlink_sent || risen.nvlink_received || risen.pcie_sent || risen.pcie_received) {
      traffic.push_back(risen);
    }
  }
  return traffic;
}

}  // namespace gpuvet::measure
