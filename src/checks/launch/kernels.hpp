#pragma once

// The arguments of the `launch` check's kernels. NVRTC compiles this file.

#include "kernels/arguments.hpp"

namespace gpuvet::kernels {

struct Index3 {
  Word x, y, z;
};

/// What one thread says about itself.
struct Greeting {
  Index3 block;
  Index3 thread;
  Word times;
  Word unused;
};

/// The first `capacity` threads, in launch order, each fill a Greeting. All are counted.
struct ThreadIdsArgs {
  static constexpr const char* kernel = "gpuvet_thread_ids";
  Address greetings;
  Count capacity;
  Address total;
};

/// Each block lingers, so that the grid spreads, and writes the number of its SM plus one.
struct VisitArgs {
  static constexpr const char* kernel = "gpuvet_visit";
  Address visited;
  Word linger_cycles;
};

}  // namespace gpuvet::kernels
