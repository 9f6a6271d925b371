#pragma once

// The kernel that holds a stream back while timed work is queued.

#include "kernels/copy.cuh"

namespace gpuvet::kernels {

__device__ inline Count nanoseconds() {
  Count now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

extern "C" __global__ void gpuvet_gate(GateArgs args) {
  const Count start = nanoseconds();
  while (*at<const volatile Word>(args.flag) < args.ticket &&
         nanoseconds() - start < args.timeout_ns) {
  }
}

}  // namespace gpuvet::kernels
