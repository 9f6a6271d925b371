#pragma once

#include "model/machine.hpp"

namespace gpuvet::cli {

/// The newest samples of `watch` on standard error, each drawn over the last, and wiped at the end.
/// It shows only on a terminal, so logs stay clean.
class LiveTable {
 public:
  LiveTable() = default;
  LiveTable(const LiveTable&) = delete;
  LiveTable& operator=(const LiveTable&) = delete;
  ~LiveTable() { draw({}); }

  void show(const Machine& machine, const std::vector<GpuState>& states, Seconds elapsed);

 private:
  void draw(const std::string& text);

  std::ptrdiff_t lines_ = 0;  ///< on the screen
};

}  // namespace gpuvet::cli
