#pragma once

// The compute kernel: each block goes through the slices, and signs its results.

#include "kernels/compute/instructions.cuh"
#include "kernels/compute/memory.cuh"
#include "kernels/compute/scalar.hpp"
#include "kernels/gate.cuh"

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#include "kernels/compute/wgmma.cuh"
#else
#include "kernels/compute/mma.cuh"
#endif

namespace gpuvet::kernels {

constexpr Word built_units = bit_of(Unit::int32) | bit_of(Unit::registers) | bit_of(Unit::shared) |
                             bit_of(Unit::atomics) | bit_of(Unit::remainder) |
                             bit_of(Unit::shuffle) | bit_of(Unit::scatter) |
                             bit_of(Unit::division) |
#if __CUDA_ARCH__ >= 530
                             bit_of(Unit::fp16) |
#endif
#if __CUDA_ARCH__ >= 700
                             bit_of(Unit::tensor_fp16) |
#endif
#if __CUDA_ARCH__ >= 750
                             bit_of(Unit::tensor_int8) |
#endif
#if __CUDA_ARCH__ >= 800
                             bit_of(Unit::bf16) | bit_of(Unit::tensor_fp64) |
                             bit_of(Unit::tensor_tf32) | bit_of(Unit::tensor_bf16) |
#endif
// `mma.sync` has FP8 from CUDA 12.4.
#if defined(__CUDA_ARCH_FEAT_SM90_ALL) || \
    (__CUDA_ARCH__ >= 890 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1204)
                             bit_of(Unit::tensor_fp8) |
#endif
                             bit_of(Unit::fp32) | bit_of(Unit::fp64) | bit_of(Unit::special);

template <Unit unit>
__device__ inline Word tensor_signature(Job job, Word* memory) {
  Word* const tile = place_tile(memory);
  Word signature = 0;
#pragma unroll 1
  for (Word done = 0; done < job.steps; done += steps_per_fill(job.mode)) {
    const Word fill = done / line_steps;
    __syncthreads();
#pragma unroll 3
    for (Word i = job.thread; i < tile_lines * line_words; i += ComputeArgs::most_threads) {
      const Word line = i / line_words;
      tile[tile_offset(line, i % line_words)] = tile_word(unit, job, fill, line, i % line_words);
    }
    publish_tile();
    __syncthreads();
    Word sums[thread_sums] = {};
    const Word steps = min(job.steps - done, steps_per_fill(job.mode));
#pragma unroll 1
    for (Word step = 0; step < steps; step += steps_per_fold(job.mode)) {
      multiply_steps<unit>(sums, tile, step, min(steps, step + steps_per_fold(job.mode)));
#pragma unroll
      for (Word i = 0; i < thread_sums; ++i) {
        // The seed, the step and the sum's place stand for its row and its column.
        const Word sum = result_of(sums[i], job.seed, done + step, i);
        signature = fold(signature, i == 0 ? sum ^ take_flip(job) : sum);
      }
    }
  }
  return signature;
}

template <Unit unit, class Math>
__device__ inline Word core_signature(const Job& job) {
  return job.mode == Mode::dense ? dense_signature<unit, Math>(job)
                                 : float_signature<unit, Math>(job);
}

/// Goes through the units from `unit` on, and runs `wanted` if it is built.
template <Unit unit = Unit::int32>
__device__ __forceinline__ Word unit_signature(Unit wanted, const Job& job, Word* memory,
                                               Word words, Word* total, Address scratch) {
  if constexpr (unit == Unit::count) {
    return 0;
  } else {
    if constexpr ((built_units & bit_of(unit)) != 0) {
      if (wanted == unit) {
        if constexpr (unit == Unit::int32) return integer_signature(job);
        if constexpr (unit == Unit::registers) return register_signature(job);
        if constexpr (unit == Unit::shared) return shared_signature(job, memory, words);
        if constexpr (unit == Unit::atomics) return atomic_signature(job, memory, total);
        if constexpr (unit == Unit::remainder) return remainder_signature(job);
        if constexpr (unit == Unit::shuffle) return shuffle_signature<WarpMath>(job);
        if constexpr (unit == Unit::scatter) {
          return scatter_signature(job, at<Word>(scratch) + blockIdx.x * scatter_words);
        }
        if constexpr (unit == Unit::division) return division_signature<SpecialMath>(job);
        if constexpr (unit == Unit::fp32) return core_signature<unit, Fp32Math>(job);
        if constexpr (unit == Unit::fp64) return core_signature<unit, Fp64Math>(job);
        if constexpr (unit == Unit::fp16 || unit == Unit::bf16) {
          return float_signature<unit, HalfMath<unit>>(job);
        }
        if constexpr (unit == Unit::special) return special_signature<SpecialMath>(job);
        if constexpr (unit == Unit::tensor_fp64) return tensor_fp64_signature<Fp64Math>(job);
        if constexpr (unit > Unit::tensor_fp64) return tensor_signature<unit>(job, memory);
      }
    }
    constexpr auto next = static_cast<Unit>(static_cast<Word>(unit) + 1);
    return unit_signature<next>(wanted, job, memory, words, total, scratch);
  }
}

__device__ inline Word sm_id() {
  Word sm;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
  return sm;
}

/// An SM deals its warp slots out to its four quarters in turn.
__device__ inline Word quarter_of_warp() {
  Word slot;
  asm volatile("mov.u32 %0, %%warpid;" : "=r"(slot));
  return slot % 4;
}

extern "C" __global__ void __launch_bounds__(ComputeArgs::most_threads, 1)
    gpuvet_compute(ComputeArgs args) {
  extern __shared__ __align__(16) Word memory[];
  ComputeTotals* const totals = at<ComputeTotals>(args.results);
  Word* const place = reinterpret_cast<Word*>(totals + 1) + blockIdx.x;
  if (threadIdx.x % 32 == 0) {
    atomicOr(place, place_word(threadIdx.x == 0 ? sm_id() : 0, 1U << quarter_of_warp()));
  }
#pragma unroll 1
  for (Word turn = 0; turn < args.slice_count; ++turn) {
    const Word index = (turn + blockIdx.x) % args.slice_count;
    const Slice slice = args.slices[index];
    const PlantedFault planted = args.planted;
    const bool faulty = planted.unit == slice.unit && planted.thread == threadIdx.x &&
                        (planted.sm == sm_id() || planted.sm == PlantedFault::every_sm);
    const Job job{seed_of_slice(args.seed, index), slice.mode, slice.steps, threadIdx.x,
                  faulty ? planted.bits : 0};
    Word* const total = place + (1 + slice.row) * gridDim.x;
    // Each start is subtracted at once, so that it takes no registers from the work.
    if (threadIdx.x == 0) {
      atomicAdd(&totals->nanoseconds[index], 0 - nanoseconds());
      atomicAdd(&totals->cycles, 0 - static_cast<Count>(clock64()));
    }
    const Word signature =
        unit_signature(slice.unit, job, memory, args.shared_words, total, args.scratch);
    atomicAdd(total, thread_share(signature, job));
    __syncthreads();
    if (threadIdx.x == 0) {
      atomicAdd(&totals->nanoseconds[index], nanoseconds());
      atomicAdd(&totals->cycles, static_cast<Count>(clock64()));
    }
  }
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    totals->built_units = built_units;
    totals->instruction = __CUDA_ARCH__ >= 700 ? built_instruction : TensorInstruction::none;
    totals->receipt = receipt_for({args.seed, Fill::bits, 0});
  }
}

}  // namespace gpuvet::kernels
