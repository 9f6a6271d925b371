#pragma once

// A step of the tensor units by `mma.sync`. Each of four warps takes 64 of the columns.

#include "kernels/compute/tile.hpp"

namespace gpuvet::kernels {

#define GPUVET_MMA(kind)                                                \
  asm volatile("mma.sync.aligned." kind                                 \
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "        \
               "{%0, %1, %2, %3};"                                      \
               : "+r"(sum[0]), "+r"(sum[1]), "+r"(sum[2]), "+r"(sum[3]) \
               : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(near), "r"(far))

__device__ inline Word first_right_line() { return tile_rows + threadIdx.x / 32 % 4 * 64; }

__device__ inline Word* place_tile(Word* memory) { return memory; }
__device__ inline void publish_tile() {}

#if __CUDA_ARCH__ >= 750

constexpr TensorInstruction built_instruction = TensorInstruction::mma;

/// Four matrices of 8 lines by 16 bytes. Each lane names one line of one, and gets a word of each.
__device__ inline uint4 load_fragment(const Word* cell) {
  uint4 fragment;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(fragment.x), "=r"(fragment.y), "=r"(fragment.z), "=r"(fragment.w)
               : "r"(static_cast<Word>(__cvta_generic_to_shared(cell)))
               : "memory");
  return fragment;
}

/// Turing's instructions are half as deep, and those for integers also half as high.
template <Unit unit>
__device__ inline void multiply_half(Word* sum, Word upper, Word lower, Word right) {
  if constexpr (unit == Unit::tensor_fp16) {
    asm volatile(
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
        "{%0, %1, %2, %3};"
        : "+r"(sum[0]), "+r"(sum[1]), "+r"(sum[2]), "+r"(sum[3])
        : "r"(upper), "r"(lower), "r"(right));
  } else {
    asm volatile(
        "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%4}, {%6}, {%0, %1};"
        "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%2, %3}, {%5}, {%6}, {%2, %3};"
        : "+r"(sum[0]), "+r"(sum[1]), "+r"(sum[2]), "+r"(sum[3])
        : "r"(upper), "r"(lower), "r"(right));
  }
}

/// 16 rows by 8 columns.
template <Unit unit>
__device__ inline void multiply_fragments(Word* sum, uint4 left, Word near, Word far) {
#if __CUDA_ARCH__ >= 800
  if constexpr (unit == Unit::tensor_tf32) GPUVET_MMA("m16n8k8.row.col.f32.tf32.tf32.f32");
  if constexpr (unit == Unit::tensor_fp16) GPUVET_MMA("m16n8k16.row.col.f32.f16.f16.f32");
  if constexpr (unit == Unit::tensor_bf16) GPUVET_MMA("m16n8k16.row.col.f32.bf16.bf16.f32");
  if constexpr (unit == Unit::tensor_fp8) GPUVET_MMA("m16n8k32.row.col.f32.e4m3.e4m3.f32");
  if constexpr (unit == Unit::tensor_int8) GPUVET_MMA("m16n8k32.row.col.s32.s8.s8.s32");
#else
  multiply_half<unit>(sum, left.x, left.y, near);
  multiply_half<unit>(sum, left.z, left.w, far);
#endif
}

template <Unit unit>
__device__ inline void multiply_step(Word (&sums)[thread_sums], const Word* tile, Word step) {
  // The order of the four is that of the registers which the instruction takes.
  const Word lane = threadIdx.x % 32;
  const Word word = step % line_steps * step_words;
  const Word* const rows = tile + first_left_line(step) * line_words +
                           tile_offset(lane % 16, word + lane / 16 * cell_words);
  const Word* const columns =
      tile + first_right_line() * line_words +
      tile_offset(lane % 8 + lane / 16 * 8, word + lane / 8 % 2 * cell_words);
  uint4 left[4];
#pragma unroll
  for (Word i = 0; i < 4; ++i) left[i] = load_fragment(rows + i * 16 * line_words);
#pragma unroll
  for (Word j = 0; j < 4; ++j) {
    const uint4 right = load_fragment(columns + j * 16 * line_words);
#pragma unroll
    for (Word i = 0; i < 4; ++i) {
      multiply_fragments<unit>(sums + j * 32 + i * 8, left[i], right.x, right.y);
      multiply_fragments<unit>(sums + j * 32 + i * 8 + 4, left[i], right.z, right.w);
    }
  }
}

#else

constexpr TensorInstruction built_instruction = TensorInstruction::mma_volta;

/// Four groups of eight lanes each multiply 8 rows by 8 columns, and so together 16 by 16.
__device__ inline void multiply_quads(Word* sum, uint2 left, uint2 right) {
  asm volatile(
      "mma.sync.aligned.m8n8k4.row.col.f32.f16.f16.f32 {%0, %1, %2, %3, %4, %5, %6, %7}, "
      "{%8, %9}, {%10, %11}, {%0, %1, %2, %3, %4, %5, %6, %7};"
      : "+r"(sum[0]), "+r"(sum[1]), "+r"(sum[2]), "+r"(sum[3]), "+r"(sum[4]), "+r"(sum[5]),
        "+r"(sum[6]), "+r"(sum[7])
      : "r"(left.x), "r"(left.y), "r"(right.x), "r"(right.y));
}

template <Unit unit>
__device__ inline void multiply_step(Word (&sums)[thread_sums], const Word* tile, Word step) {
  const Word lane = threadIdx.x % 32;
  const Word line = lane % 4 + lane / 16 * 4;
  const Word row = first_left_line(step) + line + lane / 4 % 2 * 8;
  const Word column = first_right_line() + line + lane / 8 % 2 * 8;
#pragma unroll 1
  for (Word word = 0; word < step_words; word += 2) {
    const auto load = [&](Word from) {
      return *reinterpret_cast<const uint2*>(
          tile + tile_offset(from, step % line_steps * step_words + word));
    };
#pragma unroll
    for (Word i = 0; i < 16; ++i) {
      multiply_quads(sums + i * 8, load(row + i % 4 * 16), load(column + i / 4 * 16));
    }
  }
}

#endif

template <Unit unit>
__device__ inline void multiply_steps(Word (&sums)[thread_sums], const Word* tile, Word first,
                                      Word end) {
#pragma unroll 1
  for (Word step = first; step < end; ++step) multiply_step<unit>(sums, tile, step);
}

}  // namespace gpuvet::kernels
