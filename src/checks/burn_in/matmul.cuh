#pragma once

// The tensor-core load. The operands are integers of at most 255, so each sum of 256 products stays
// under 2^24 and is exact in a float, in whatever order it is added.

#include "checks/burn_in/kernels.hpp"
#include "kernels/copy.cuh"

namespace gpuvet::kernels {

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 750

/// The product is a square of tiles, each 16 rows by 8 columns, summed 16 deep at a step.
constexpr Word tiles = MatmulArgs::rows / 16;
constexpr Word steps = MatmulArgs::depth / 16;
static_assert(MatmulArgs::columns / 8 == tiles);

/// A `line` is a row of the left matrix or, after those, a column of the right.
__device__ inline int element(Word line, Word depth, Word seed) {
  return static_cast<int>(scramble(line * MatmulArgs::depth + depth, blockIdx.x, seed) >> 23U) %
             511 -
         255;
}

/// Two neighbours in a line, as halves.
__device__ inline Word pair_at(Word line, Word depth, Word seed) {
  Word pair;
  asm("{.reg .f16 a, b; cvt.rn.f16.s32 a, %1; cvt.rn.f16.s32 b, %2; mov.b32 %0, {a, b};}"
      : "=r"(pair)
      : "r"(element(line, depth, seed)), "r"(element(line, depth + 1, seed)));
  return pair;
}

/// What one lane holds of 16 lines at one step: a tile of the left matrix, or two of the right.
__device__ inline uint4 fragment(Word first_line, Word step, Word lane, Word seed) {
  const Word line = first_line + lane / 4;
  const Word depth = step * 16 + lane % 4 * 2;
  return {pair_at(line, depth, seed), pair_at(line + 8, depth, seed),
          pair_at(line, depth + 8, seed), pair_at(line + 8, depth + 8, seed)};
}

__device__ inline void multiply_add(float4& sum, uint4 left, Word near, Word far) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w)
      : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(near), "r"(far));
#else
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5}, {%8}, {%0, %1, %2, %3};"
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%6, %7}, {%9}, {%0, %1, %2, %3};"
      : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w)
      : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(near), "r"(far));
#endif
}

/// The four elements that one lane holds of a tile of the product, without the tensor cores.
__device__ __noinline__ float4 true_sums(Word tile, Word lane, Word seed) {
  const Word row = tile / tiles * 16 + lane / 4;
  const Word column = MatmulArgs::rows + tile % tiles * 8 + lane % 4 * 2;
  int4 sum{};
  for (Word depth = 0; depth < MatmulArgs::depth; ++depth) {
    const int2 left{element(row, depth, seed), element(row + 8, depth, seed)};
    const int2 right{element(column, depth, seed), element(column + 1, depth, seed)};
    sum = {sum.x + left.x * right.x, sum.y + left.x * right.y, sum.z + left.y * right.x,
           sum.w + left.y * right.y};
  }
  return {static_cast<float>(sum.x), static_cast<float>(sum.y), static_cast<float>(sum.z),
          static_cast<float>(sum.w)};
}

extern "C" __global__ void __launch_bounds__(MatmulArgs::most_threads)
    gpuvet_matmul(MatmulArgs args) {
  constexpr Word pieces = tiles + tiles / 2;
  __shared__ uint4 operands[steps][pieces][32];
  const Word lane = threadIdx.x % 32;
  for (Word i = threadIdx.x / 32; i < steps * pieces; i += blockDim.x / 32) {
    operands[i / pieces][i % pieces][lane] = fragment(i % pieces * 16, i / pieces, lane, args.seed);
  }
  float4 want[tiles * tiles];
#pragma unroll
  for (Word tile = 0; tile < tiles * tiles; ++tile) want[tile] = true_sums(tile, lane, args.seed);
  __syncthreads();

  Count wrong = 0;
  for (Word product = 0; product < args.products; ++product) {
    float4 sum[tiles * tiles] = {};
#pragma unroll 8
    for (Word step = 0; step < steps; ++step) {
      // Each product starts at another depth, so no two are the same work.
      const auto& at_step = operands[(step + product) % steps];
#pragma unroll
      for (Word tile = 0; tile < tiles * tiles; tile += 2) {
        const uint4 left = at_step[tile / tiles][lane];
        const uint4 right = at_step[tiles + tile % tiles / 2][lane];
        multiply_add(sum[tile], left, right.x, right.z);
        multiply_add(sum[tile + 1], left, right.y, right.w);
      }
    }
    bool any = false;
#pragma unroll
    for (Word tile = 0; tile < tiles * tiles; ++tile) {
      any |= (sum[tile].x != want[tile].x) | (sum[tile].y != want[tile].y) |
             (sum[tile].z != want[tile].z) | (sum[tile].w != want[tile].w);
    }
    wrong += __any_sync(~0U, any) != 0 ? 1 : 0;
  }
  Tally* const tally = at<Tally>(args.tally);
  if (lane == 0 && wrong != 0) atomicAdd(&tally->bad_words, wrong);
  if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) {
    tally->receipt = receipt_for({args.seed, Fill::bits, 0});
  }
}

#else

extern "C" __global__ void gpuvet_matmul(MatmulArgs args) {
  at<Tally>(args.tally)->receipt = MatmulArgs::not_built;
}

#endif

}  // namespace gpuvet::kernels
