#pragma once

#include "discover/nvml_device.hpp"

namespace gpuvet::discover {

/// One GPU's byte counters.
struct ByteCounts {
  std::optional<std::uint64_t> nvlink_sent;
  std::optional<std::uint64_t> nvlink_received;
  std::optional<std::uint64_t> pcie_sent;  ///< wraps at 2^32
  std::optional<std::uint64_t> pcie_received;
};

/// NVML, started. It numbers GPUs in its own way and ignores CUDA_VISIBLE_DEVICES, so they are
/// found by UUID. Where NVML is missing or broken, sysfs still answers what it can.
class Monitor {
 public:
  struct Known {
    int index;
    NvmlDevice device;
    std::string uuid;
    std::string address;
  };

  /// With `health`, a reading of the counters also takes the driver's word on the GPU.
  explicit Monitor(driver::Platform& platform, bool health = false);

  /// Why NVML did not start; empty when it did.
  const std::string& error() const { return error_; }
  const std::vector<Known>& known() const { return known_; }
  /// How many GPUs NVML counts and cannot reach. Where it gives no clear reason, one that CUDA
  /// has `shown` is left for the checks to try.
  int unreachable(const std::vector<Gpu>& shown) const;
  /// For a MIG instance, the whole GPU.
  const Known* find(const Gpu& gpu) const;

  /// During a short load it reads only what a load changes, the link first.
  GpuState state(const Gpu& gpu, Moment moment) const;
  bool is_lost(const Gpu& gpu) const;
  /// Of `state`, only the reasons for the clock, which are far quicker to read.
  std::optional<std::uint64_t> slowdowns(const Gpu& gpu) const;
  ByteCounts byte_counts(const Gpu& gpu) const;

 private:
  driver::Platform& platform_;
  bool health_;
  std::string error_;
  std::vector<Known> known_;
  int lost_ = 0;
  int unanswered_ = 0;
};

}  // namespace gpuvet::discover
