#pragma once

// The work of the `shared`, `atomics` and `scatter` units, in which a block's threads depend on
// each other.

#include "kernels/compute/operands.hpp"

namespace gpuvet::kernels {

/// All of the memory is written, and then read from the other end, and so by other threads.
__device__ inline Word shared_signature(Job job, Word* memory, Word words) {
  Word signature = 0;
  for (Word turn = 0; turn < 2 * job.steps; ++turn) {
#pragma unroll 8
    for (Word i = job.thread; i < words; i += ComputeArgs::most_threads) {
      memory[i] = shared_pattern(i, turn, job.seed) ^ take_flip(job);
    }
    __syncthreads();
#pragma unroll 8
    for (Word i = job.thread; i < words; i += ComputeArgs::most_threads) {
      const Word word = memory[words - 1 - i];
      signature = fold(signature, result_of(word, word));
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
  for (Word done = 0; done < job.steps; done += atomic_steps_per_fold) {
    if (keeps_a_cell) cells[job.thread] = 0;
    __syncthreads();
    const Word end = min(job.steps, done + atomic_steps_per_fold);
    Word value = 0;
#pragma unroll 4
    for (Word step = done; step < end; ++step) {
      value = random.next();
      Word* const cell = cells + atomic_cell(job.thread, step);
      atomicAdd(cell, result_of(value, value, 0) ^ take_flip(job));
      atomicXor(cell + atomic_cells, result_of(value, value, 1));
      atomicMax(cell + 2 * atomic_cells, value);
    }
    atomicAdd(total, value);
    __syncthreads();
    if (keeps_a_cell) signature = fold(signature, cells[job.thread]);
  }
  return signature;
}

/// All of the block's own words in global memory are stored in one order, and loaded in another.
__device__ inline Word scatter_signature(Job job, Word* words) {
  Word signature = 0;
  for (Word step = 0; step < job.steps; ++step) {
#pragma unroll
    for (Word first = 0; first < scatter_words; first += ComputeArgs::most_threads) {
      if (first + job.thread >= scatter_words) break;
      const Word index = scattered_index(first + job.thread, 2 * step, job.seed);
      const Word word = scramble(index, step, job.seed);
      words[index] = result_of(word, word, 0);
    }
    __syncthreads();
#pragma unroll
    for (Word first = 0; first < scatter_words; first += ComputeArgs::most_threads) {
      if (first + job.thread >= scatter_words) break;
      const Word word = words[scattered_index(first + job.thread, 2 * step + 1, job.seed)];
      signature = fold(signature, result_of(word, word, 1) ^ take_flip(job));
    }
    __syncthreads();
  }
  return signature;
}

}  // namespace gpuvet::kernels
