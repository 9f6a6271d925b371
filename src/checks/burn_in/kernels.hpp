#pragma once

// The arguments of the burn-in's own kernel. NVRTC compiles this file.

#include "kernels/arguments.hpp"

namespace gpuvet::kernels {

/// One march of moving inversions: each cell is checked, then overwritten with its complement.
struct InvertArgs {
  static constexpr const char* kernel = "gpuvet_invert";
  Address at;
  Count words;  ///< whole cells, fewer than 2^32
  Pattern pattern;
  Address tally;
  /// The way back: from the last cell to the first, and expecting the pattern's complement.
  Word back;
};

}  // namespace gpuvet::kernels
