#pragma once

// The host above, the GPUs in the middle and NVLink below. Up to eight GPUs stand in one row under
// their PCIe switches. More stand in several rows, between rails to the host and to the switches.

#include "render/html/suspects.hpp"

namespace gpuvet::render::web {

struct GpuBox {
  const Gpu* gpu = nullptr;
  double x = 0;  ///< of its middle
  double top = 0;
  int switched = 0;  ///< its active links to the bar
};

struct Arc {
  const GpuBox* from = nullptr;
  const GpuBox* to = nullptr;
  int links = 0;
};

/// Where each part of the wiring's drawing goes. Its arcs point at its seats.
struct FloorPlan {
  /// `gpus` is not empty. The marks of the `suspects` get room too.
  FloorPlan(const Machine& machine, const GpuList& gpus, const std::vector<Suspect>& suspects);
  FloorPlan(const FloorPlan&) = delete;
  FloorPlan& operator=(const FloorPlan&) = delete;

  /// Null for a GPU that is not drawn.
  const GpuBox* seat_of(int gpu) const;
  /// The lowest point of the curve between two GPUs. Longer ones pass under shorter ones.
  double apex(const GpuBox& from, const GpuBox& to) const;

  bool roomy;  ///< all stand in one row
  double pitch = 0;
  double width = 0;  ///< of a GPU's box
  double height = 0;
  double bottom = 0;  ///< of all but the bar
  std::vector<GpuBox> boxes;
  std::vector<Arc> arcs;
  std::string bar;  ///< the name of what joins the GPUs from below; empty for nothing

 private:
  void find_nvlinks(const Machine& machine);
};

/// The root port that it shares with all under its topmost PCIe switch. Empty with no switch.
std::string switch_above(const Gpu& gpu);

}  // namespace gpuvet::render::web
