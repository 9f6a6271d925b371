#pragma once

// The arguments of the `vecadd` check's kernel. NVRTC compiles this file.

#include "kernels/arguments.hpp"

namespace gpuvet::kernels {

struct AddArgs {
  static constexpr const char* kernel = "gpuvet_add";
  Address sum;
  Address left;
  Address right;
  Count words;
};

}  // namespace gpuvet::kernels
