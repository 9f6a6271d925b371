#pragma once

// The kinds of work that an SM does.

#include "model/values/names.hpp"

namespace gpuvet {

enum class ComputeType {
  fp64,
  fp32,
  tf32,
  fp16,
  bf16,
  fp8,
  int8,
  int32,
  special,
  shared,
  registers,
  atomics,
  division,
  remainder,
  shuffle,
  scatter,
};
constexpr auto names_of(ComputeType) {
  return names("fp64", "fp32", "tf32", "fp16", "bf16", "fp8", "int8", "int32", "special", "shared",
               "registers", "atomics", "division", "remainder", "shuffle", "scatter");
}

}  // namespace gpuvet
