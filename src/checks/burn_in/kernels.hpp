#pragma once

// The arguments of the burn-in's kernels. NVRTC compiles this file.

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

/// Each warp multiplies two matrices on the tensor cores, again and again, and compares every
/// element of every product with what integer arithmetic gives.
struct MatmulArgs {
  static constexpr const char* kernel = "gpuvet_matmul";
  static constexpr Word most_threads = 256;
  static constexpr Word rows = 64;
  static constexpr Word columns = 32;
  static constexpr Word depth = 256;
  /// The receipt of a kernel built for a GPU older than Turing, which does nothing.
  static constexpr Count not_built = 1;
  Word products;
  Word seed;
  Address tally;
};

}  // namespace gpuvet::kernels
