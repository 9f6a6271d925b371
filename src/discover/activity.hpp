#pragma once

#include "discover/monitor.hpp"

namespace gpuvet::discover {

/// How busy a GPU's SMs, tensor cores, memory and links are, by NVML's GPU performance monitoring
/// (GPM), which Hopper and later data-centre GPUs have.
class ActivityMeter {
 public:
  explicit ActivityMeter(const NvmlDevice& device);
  ActivityMeter(const ActivityMeter&) = delete;
  ActivityMeter& operator=(const ActivityMeter&) = delete;
  ~ActivityMeter();

  /// Since the last reading. Empty for the first, and where there is no GPM.
  std::optional<GpuActivity> read();

 private:
  const NvmlDevice& device_;
  std::array<nvml::GpmSample, 2> samples_{};  ///< the last, and the next
  bool has_last_ = false;
};

}  // namespace gpuvet::discover
