#pragma once

// What the user's `--expect FILE` says about this machine.

#include "model/observations.hpp"

namespace gpuvet::expect {

/// What a GPU is meant to be, how it is meant to be wired, and what it is meant to reach.
struct Intent {
  std::optional<std::string> model;
  std::optional<int> memory_gb;
  std::optional<int> power_limit_w;
  std::optional<int> clock_mhz;  ///< of the SMs, where it is locked below the highest
  std::optional<bool> ecc;
  std::optional<int> pcie_generation;
  std::optional<int> pcie_lanes;
  std::optional<int> nvlinks;
  std::map<Metric, Rate> rates;  ///< healthy ones, in place of those derived
};

/// The least that the host is to give a job.
struct HostFloors {
  std::optional<int> cores_per_gpu;
  std::optional<int> host_gb_per_gpu;
  std::optional<int> shm_gb;
  std::optional<int> locked_memory_gb;
  std::optional<int> open_files;
  std::optional<int> disk_free_gb;  ///< in the temporary and in the working folder

  bool operator==(const HostFloors&) const = default;
};

struct Overrides {
  Intent all;
  std::map<int, Intent> gpus;  ///< each already holds what `all` says and it does not

  std::optional<int> gpu_count;
  std::optional<std::string> driver;  ///< a version, or its first parts
  std::optional<int> nics;            ///< RDMA ports that are active
  std::optional<int> nic_gbps;        ///< of each, in bits
  bool ibgda = false;                 ///< it must be ready for that
  bool gin = false;
  HostFloors host;
  bool from_file = false;
  std::map<std::string, double> keys;        ///< as `Request::expect_keys`
  std::map<std::string, std::string> texts;  ///< as `Request::expect_texts`

  const Intent& of(int gpu) const;
};

/// Throws UsageError.
Overrides parse_overrides(std::string_view text);

}  // namespace gpuvet::expect
