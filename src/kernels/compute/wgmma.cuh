#pragma once

// A step of the tensor units on Hopper, where four warps multiply straight from shared memory.

#include "kernels/compute/tile.hpp"

namespace gpuvet::kernels {

constexpr TensorInstruction built_instruction = TensorInstruction::wgmma;

#define GPUVET_SUM_NAMES                                                                      \
  "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, "    \
  "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, "     \
  "%36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, "     \
  "%53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, %65, %66, %67, %68, %69, "     \
  "%70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, %82, %83, %84, %85, %86, "     \
  "%87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98, %99, %100, %101, %102, %103, " \
  "%104, %105, %106, %107, %108, %109, %110, %111, %112, %113, %114, %115, %116, %117, "      \
  "%118, %119, %120, %121, %122, %123, %124, %125, %126, %127}"
#define GPUVET_2_SUMS(i) "+r"(sums[i]), "+r"(sums[(i) + 1])
#define GPUVET_8_SUMS(i) \
  GPUVET_2_SUMS(i), GPUVET_2_SUMS((i) + 2), GPUVET_2_SUMS((i) + 4), GPUVET_2_SUMS((i) + 6)
#define GPUVET_32_SUMS(i) \
  GPUVET_8_SUMS(i), GPUVET_8_SUMS((i) + 8), GPUVET_8_SUMS((i) + 16), GPUVET_8_SUMS((i) + 24)
#define GPUVET_SUMS GPUVET_32_SUMS(0), GPUVET_32_SUMS(32), GPUVET_32_SUMS(64), GPUVET_32_SUMS(96)
#define GPUVET_WGMMA(kind, options)                                             \
  asm volatile("wgmma.mma_async.sync.aligned.m64n256" kind " " GPUVET_SUM_NAMES \
               ", %128, %129, " options ";"                                     \
               : GPUVET_SUMS                                                    \
               : "l"(left), "l"(right))

/// PTX's matrix descriptor, for swizzled lines of 128 bytes.
__device__ inline Count matrix_descriptor(const Word* start) {
  constexpr Count swizzle_128_bytes = Count{1} << 62U;
  constexpr Count eight_lines = Count{8 * 128 / 16} << 32U;
  constexpr Count leading_offset = Count{1} << 16U;  // not used with a swizzle
  const auto address = static_cast<Word>(__cvta_generic_to_shared(start));
  return swizzle_128_bytes | eight_lines | leading_offset | address / 16 % 0x4000;
}

/// The hardware's swizzle follows the address, and repeats every 1024 bytes.
__device__ inline Word* place_tile(Word* memory) {
  return memory + (0U - static_cast<Word>(__cvta_generic_to_shared(memory))) % 1024 / 4;
}

/// The tensor cores read shared memory by another path than the one that wrote it.
__device__ inline void publish_tile() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

template <Unit unit>
__device__ inline void multiply_steps(Word (&sums)[thread_sums], const Word* tile, Word first,
                                      Word end) {
  Word step = first;
#pragma unroll 1
  do {
    const Word* const depth = tile + step % line_steps * step_words;
    const Count left = matrix_descriptor(depth + first_left_line(step) * line_words);
    const Count right = matrix_descriptor(depth + tile_rows * line_words);
    asm volatile("wgmma.fence.sync.aligned;" : GPUVET_SUMS::"memory");
    // The options add to the sums, negate neither matrix and transpose neither.
    if constexpr (unit == Unit::tensor_tf32) GPUVET_WGMMA("k8.f32.tf32.tf32", "1, 1, 1");
    if constexpr (unit == Unit::tensor_fp16) GPUVET_WGMMA("k16.f32.f16.f16", "1, 1, 1, 0, 0");
    if constexpr (unit == Unit::tensor_bf16) GPUVET_WGMMA("k16.f32.bf16.bf16", "1, 1, 1, 0, 0");
    if constexpr (unit == Unit::tensor_fp8) GPUVET_WGMMA("k32.f32.e4m3.e4m3", "1, 1, 1");
    if constexpr (unit == Unit::tensor_int8) GPUVET_WGMMA("k32.s32.s8.s8", "1");
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
  } while (++step < end);
  asm volatile("wgmma.wait_group.sync.aligned 0;" : GPUVET_SUMS::"memory");
}

}  // namespace gpuvet::kernels
