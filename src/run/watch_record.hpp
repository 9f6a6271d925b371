#pragma once

// What `watch` keeps of its samples. It stays the same size however long that runs.

#include "model/observations.hpp"

namespace gpuvet::run {

class WatchRecord {
 public:
  static constexpr std::size_t most_samples = 120;  ///< of one GPU

  void add(const Observations& sample);
  /// The newest sample of each GPU.
  std::vector<GpuState> latest() const;
  Observations all() const;

 private:
  /// Each sample stands for `stride` that were taken: it is the one with the gravest slowdown.
  struct Track {
    std::vector<GpuState> samples;
    int stride = 1;
    int in_last = 0;  ///< how many the last one stands for so far
    GpuState newest;
    std::vector<GpuState> counters;  ///< the last reading, after any one that it must not replace

    void add_sample(const GpuState& sample);
    void add_counters(const GpuState& reading);
  };

  void add_event(const LogEvent& event);

  std::map<int, Track> tracks_;
  Observations rest_;
};

}  // namespace gpuvet::run
