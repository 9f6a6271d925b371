#pragma once

// The work of the `shared` and `atomics` units, in which a block's threads depend on each other.

#include "kernels/compute/operands.hpp"

namespace gpuvet::kernels {

/// All of the memory is written, and then read from the other end, and so by other threads.
__device__ inline Word shared_signature(Job job, Word* memory, Word words) {
  Word signature = 0;
  for (Word turn = 0; turn < 2 * job.steps; ++turn) {
    for (Word i = job.thread; i < words; i += ComputeArgs::most_threads) {
      memory[i] = shared_pattern(i, turn, job.seed) ^ take_flip(job);
    }
    __syncthreads();
    for (Word i = job.thread; i < words; i += ComputeArgs::most_threads) {
      signature = fold(signature, memory[words - 1 - i]);
    }
    __syncthreads();
  }
  return signature;
}

/// Only operations whose order does not matter. Those on global memory go straight to `total`.
__device__ inline Word atomic_signature(Job job, Word* cells, Word* total) {
  RandomBits random{job.seed, job.thread};
  const bool keeps_a_cell = job.thread < 3 * atomic_cells;
  Word signature = 0;
  for (Word step = 0; step < job.steps; ++step) {
    if (keeps_a_cell) cells[job.thread] = 0;
    __syncthreads();
    const Word value = random.next();
    const Word cell = random.next() % atomic_cells;
    atomicAdd(cells + cell, value ^ take_flip(job));
    atomicXor(cells + atomic_cells + cell, value);
    atomicMax(cells + 2 * atomic_cells + cell, value);
    atomicAdd(total, value);
    __syncthreads();
    if (keeps_a_cell) signature = fold(signature, cells[job.thread]);
  }
  return signature;
}

}  // namespace gpuvet::kernels
