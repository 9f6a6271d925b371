#pragma once

// What follows from a Machine's facts alone, without any catalogue.

#include "model/machine.hpp"

namespace gpuvet {

/// "13.0" for 13000.
std::string cuda_version_text(int version);

/// "Gen5 x16".
std::string to_string(PcieLink link);
/// One way, after the line code and before packet headers.
Rate nominal_rate(PcieLink link);

/// The slowest link on the way to the root, the GPU's own included.
struct NarrowestLink {
  PcieLink link;
  std::string address;  ///< the bridge that shows it; empty for the GPU's own link
};
std::optional<NarrowestLink> narrowest_link(const GpuState& state);

int active_nvlinks(const Gpu& gpu);
/// Whether a run asked NVML about it. NVLinks that it does not list were then denied, and not just
/// left out of the evidence: a GPU on which no link has trained answers "not supported".
inline bool was_asked(const Gpu& gpu) { return gpu.limits && gpu.nvml_index; }

/// How near two GPUs are on PCIe, in the terms of `nvidia-smi topo -m`.
enum class Distance { unknown, one_switch, several_switches, host_bridge, numa_node, system };
constexpr auto names_of(Distance) { return names("?", "PIX", "PXB", "PHB", "NODE", "SYS"); }

Distance distance_to(const Gpu& gpu, const Nic& nic);

/// Those of `gpus` that share a PCIe switch with a network port that is active, or like one that
/// is. A job's data leaves the node through them, and the others relay theirs. Where none does, it
/// is all of `gpus`.
std::vector<int> gpus_beside_adapters(const Machine& machine, const std::vector<int>& gpus);

/// How data should travel between two GPUs.
struct Route {
  std::optional<bool> peer_access;
  int nvlinks = 0;  ///< active ones that serve this pair
  bool through_switch = false;
  Distance distance = Distance::unknown;

  /// "NV18", or the distance.
  std::string label() const;
};
Route route_between(const Machine& machine, int from, int to);

/// Whether NCCL is sure to join them by peer access. Across a CPU it goes through host memory
/// instead, except between two GPUs on AMD's (graph/paths.cc of 2.28.9).
bool nccl_takes_peer_access(const Machine& machine, int from, int to);

/// Whether another process was using the GPU when gpuvet started. An idle desktop was not.
bool is_busy(const Gpu& gpu);

}  // namespace gpuvet
