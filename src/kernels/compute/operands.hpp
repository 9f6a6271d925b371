#pragma once

// The operands of the compute kernel, and the folding of its results. Device and host code share
// this file, and hold every number as its bits.

#include "kernels/compute/arguments.hpp"

namespace gpuvet::kernels {

/// One thread's part of a slice.
struct Job {
  Word seed;
  Mode mode;
  Word steps;
  Word thread;
  Word flip;  ///< the bits of a planted fault

  /// The four quarters of an SM get the same operands, and the warps in one quarter different ones.
  GPUVET_SHARED Word stream() const { return thread / group_threads * 32 + thread % 32; }
};

/// The planted bits the first time, and then none.
GPUVET_SHARED Word take_flip(Job& job) {
  const Word flip = job.flip;
  job.flip = 0;
  return flip;
}

#ifndef GPUVET_FAULTY_LANES
/// Marks the result of an instruction under test, with its operands. bench/reach/faulty_lanes.cu
/// defines this otherwise, so as to plant faults that depend on the operands.
template <class Bits, class... Operands>
GPUVET_SHARED Bits result_of(Bits result, Operands... /*operands*/) {
  return result;
}
#endif

/// One-to-one in each argument, so one wrong result always changes the signature. The rotation
/// keeps two wrong sign bits from cancelling, as they would in a plain polynomial.
GPUVET_SHARED Word fold(Word signature, Word result) {
  return (signature << 15U | signature >> 17U) * 0x9E3779B1U + result;
}
GPUVET_SHARED Word fold(Word signature, Count result) {
  return fold(fold(signature, static_cast<Word>(result)), static_cast<Word>(result >> 32U));
}

/// What a thread adds to its block's signature. It is one-to-one in `signature`.
GPUVET_SHARED Word thread_share(Word signature, const Job& job) {
  return scramble(signature, job.thread, job.seed);
}

struct RandomBits {
  Word seed;
  Word stream;
  Word drawn = 0;

  template <class Bits = Word>
  GPUVET_SHARED Bits next() {
    Bits bits = scramble(drawn++, stream, seed);
    if constexpr (sizeof(Bits) > sizeof(Word)) bits = bits << 32U | next();
    return bits;
  }
};

struct FloatFormat {
  Word exponent_bits;
  Word mantissa_bits;

  GPUVET_SHARED constexpr Word width() const { return 1 + exponent_bits + mantissa_bits; }
  GPUVET_SHARED constexpr Word bias() const { return (1U << (exponent_bits - 1)) - 1; }
};

GPUVET_SHARED constexpr FloatFormat format_of(Unit unit) {
  if (unit == Unit::fp64 || unit == Unit::tensor_fp64) return {11, 52};
  if (unit == Unit::fp16 || unit == Unit::tensor_fp16) return {5, 10};
  if (unit == Unit::bf16 || unit == Unit::tensor_bf16) return {8, 7};
  if (unit == Unit::tensor_fp8 || unit == Unit::tensor_int8) return {4, 3};
  return {8, 23};
}

/// The same bits for each of the numbers that `Bits` holds.
template <class Bits>
GPUVET_SHARED constexpr Bits packed(Count one, FloatFormat format) {
  for (Word width = format.width(); width < sizeof(Bits) * 8; width *= 2) one |= one << width;
  return static_cast<Bits>(one);
}

enum class Range : Word {
  near_one,
  tiny,  ///< a quarter of these are subnormal
  spread,
  huge,            ///< but no sum of products with the other ranges overflows a float
  small_integers,  ///< whose products a tensor core adds exactly
};
constexpr Word exponent_ranges = 4;

/// Numbers with random signs, `digits` random leading bits of mantissa, and one of `exponents`
/// biased exponents from `lowest` on. That count is a power of two.
template <class Bits>
GPUVET_SHARED Bits floats_from(Bits random, FloatFormat format, Word lowest, Word exponents,
                               Word digits) {
  const Count sign = Count{1} << (format.width() - 1);
  const Count kept = ((Count{exponents} << digits) - 1) << (format.mantissa_bits - digits);
  return (random & packed<Bits>(sign | kept, format)) +
         packed<Bits>(Count{lowest} << format.mantissa_bits, format);
}

template <class Bits>
GPUVET_SHARED Bits floats_from(Bits random, FloatFormat format, Range range) {
  const Word bias = format.bias();
  const Word all = format.mantissa_bits;
  if (range == Range::near_one) return floats_from(random, format, bias - 4, 8, all);
  if (range == Range::tiny) return floats_from(random, format, 0, 4, all);
  if (range == Range::huge) return floats_from(random, format, 2 * bias - 3 - bias / 4, 4, all);
  if (range == Range::spread) {
    const Word exponents = bias < 32 ? bias + 1 : 32;
    return floats_from(random, format, bias - exponents / 2, exponents, all);
  }
  // FP8 products are summed in only about 14 bits, and 128 products of 7 by 7 fit in 13.
  const Word digits = all < 7 ? 2 : (all < 52 ? 7 : 20);
  return floats_from(random, format, bias + digits, 1, digits);
}

/// The word that the `shared` unit writes at `index` in one turn. Odd turns invert the turn before.
GPUVET_SHARED Word shared_pattern(Word index, Word turn, Word seed) {
  return scramble(index, turn / 2, seed) ^ (0U - turn % 2);
}

/// The `atomics` unit adds, exclusive-ors and takes the maximum, each in this many shared words.
constexpr Word atomic_cells = 32;
/// After this many steps it reads them, and starts again.
constexpr Word atomic_steps_per_fold = 64;

/// The lanes of a warp go to different words, and so all warps meet in each.
GPUVET_SHARED Word atomic_cell(Word thread, Word step) { return (thread + step) % atomic_cells; }

/// Where the `scatter` unit's `i`th access of a turn goes. It is a new permutation in each turn,
/// and takes a warp to eight places, in each of which four lanes are shuffled.
GPUVET_SHARED Word scattered_index(Word i, Word turn, Word seed) {
  const Word random = scramble(turn, 2, seed);
  return ((i / 4 * (random | 1U) + (random >> 10U)) * 4 + (i ^ random >> 20U) % 4) % scatter_words;
}

}  // namespace gpuvet::kernels
