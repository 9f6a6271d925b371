#pragma once

// The figures of a report that can be held against those of another.

#include <map>

#include "model/report.hpp"

namespace gpuvet::fleet {

/// All that sets a rate apart but its GPUs. Its text belongs to the report.
struct Kind {
  Series series;
  Bytes bytes;
  std::optional<Level> level;  ///< for a sweep, whose size is whatever was free
  bool one_gpu = false;        ///< both ends of a transfer

  auto operator<=>(const Kind&) const = default;
};

struct Figure {
  double value = 0;
  double spread = 0;
  double healthy = 0;  ///< what its hardware should give; 0 when that is not known
};

/// By kind, and then by GPUs.
using Rates = std::map<Kind, std::map<std::vector<int>, Figure>>;

/// Leaves out what says nothing of the hardware: a busy GPU's figures, and those that the judge
/// only shows. Of repeats it takes the middle one.
Rates rates_of(const Report& report);

/// The GPUs that all of some slow figures share: one GPU's bad links slow every pair that it is in.
class CommonGpus {
 public:
  void add(const std::vector<int>& gpus) {
    if (!gpus_) gpus_ = gpus;
    std::erase_if(*gpus_, [&](int gpu) { return !has(gpus, gpu); });
  }
  std::vector<int> gpus() const { return gpus_.value_or(std::vector<int>{}); }

 private:
  std::optional<std::vector<int>> gpus_;
};

/// Over all its GPUs. Empty when the report does not say.
std::optional<int> nvlinks_of(const Machine& machine);
/// " Its fastest copy between GPUs runs at 51.0 GB/s."; empty when it has none.
std::string state_fastest_pair(const Report& report, std::string_view whose);

/// "host-to-gpu, copy engine".
std::string name_kind(const Kind& kind);
/// How far under its like a healthy rate can lie, however steady the others are.
double natural_variation(Metric metric);
/// Whether a shortfall, as a share, is large enough to take a node out for.
Severity severity_of(double shortfall);

}  // namespace gpuvet::fleet
