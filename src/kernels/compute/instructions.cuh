#pragma once

// The GPU's side of each `Math` in scalar.hpp.

#include "kernels/compute/operands.hpp"

namespace gpuvet::kernels {

struct Fp32Math {
  using Bits = Word;
  __device__ static Bits fma(Bits a, Bits b, Bits c) {
    return __float_as_uint(__fmaf_rn(__uint_as_float(a), __uint_as_float(b), __uint_as_float(c)));
  }
};

struct Fp64Math {
  using Bits = Count;
  __device__ static Bits fma(Bits a, Bits b, Bits c) {
    return __double_as_longlong(
        __fma_rn(__longlong_as_double(a), __longlong_as_double(b), __longlong_as_double(c)));
  }

  template <class Element>
  __device__ static void multiply_add(Element element, Word lane, Bits& first, Bits& second) {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+l"(first), "+l"(second)
                 : "l"(element(0, lane)), "l"(element(1, lane)));
  }
};

/// Two 16-bit numbers in a word.
template <Unit unit>
struct HalfMath {
  using Bits = Word;
  __device__ static Bits fma(Bits a, Bits b, Bits c) {
    if constexpr (unit == Unit::fp16) {
      asm("fma.rn.f16x2 %0, %1, %2, %0;" : "+r"(c) : "r"(a), "r"(b));
    } else {
      asm("fma.rn.bf16x2 %0, %1, %2, %0;" : "+r"(c) : "r"(a), "r"(b));
    }
    return c;
  }
};

struct WarpMath {
  template <class WordOf, class Take>
  __device__ static void shuffle(WordOf word_of, Word lane, Word source, Word distance, Take take) {
    constexpr Word all_lanes = ~0U;
    const Word own = word_of(lane);
    take(__shfl_sync(all_lanes, own, source));
    take(__shfl_xor_sync(all_lanes, own, distance));
    take(__shfl_up_sync(all_lanes, own, distance));
    take(__shfl_down_sync(all_lanes, own, distance));
  }
};

struct SpecialMath {
  __device__ static Word divide(Word a, Word b) {
    return __float_as_uint(__fdiv_rn(__uint_as_float(a), __uint_as_float(b)));
  }
  __device__ static Word square_root(Word a) {
    return __float_as_uint(__fsqrt_rn(__uint_as_float(a)));
  }

  template <class Take>
  __device__ static void approximate(Word positive, Word modest, Take take) {
    Word result;
#define GPUVET_APPROXIMATE(function, operand)                        \
  asm(function ".approx.f32 %0, %1;" : "=r"(result) : "r"(operand)); \
  take(result, operand)
    GPUVET_APPROXIMATE("rcp", positive);
    GPUVET_APPROXIMATE("rsqrt", positive);
    GPUVET_APPROXIMATE("lg2", positive);
    GPUVET_APPROXIMATE("ex2", modest);
    GPUVET_APPROXIMATE("sin", modest);
    GPUVET_APPROXIMATE("cos", modest);
#if __CUDA_ARCH__ >= 750
    GPUVET_APPROXIMATE("tanh", modest);
#endif
#undef GPUVET_APPROXIMATE
  }
};

}  // namespace gpuvet::kernels
