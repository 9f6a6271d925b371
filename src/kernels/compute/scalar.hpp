#pragma once

// The work of the units that a thread uses by itself. Device and host code share this file, and
// each supplies the instructions as a `Math`.

#include "kernels/compute/operands.hpp"

#ifdef __CUDACC__
#define GPUVET_UNROLL _Pragma("unroll")
#define GPUVET_UNROLL_16 _Pragma("unroll 16")
#define GPUVET_NO_UNROLL _Pragma("unroll 1")
#else
#define GPUVET_UNROLL
#define GPUVET_UNROLL_16
#define GPUVET_NO_UNROLL
#endif

// NOLINTBEGIN(*-avoid-c-arrays,modernize-loop-convert): device code has no std::array

namespace gpuvet::kernels {

GPUVET_SHARED Word integer_signature(Job job) {
  RandomBits random{job.seed, job.stream()};
  Word signature = 0;
  GPUVET_NO_UNROLL
  for (Word step = 0; step < job.steps; ++step) {
    const Word a = random.next();
    const Word b = random.next();
    const Word c = random.next();
    signature = fold(signature, (a * b + c) ^ take_flip(job));
    signature = fold(signature, Count{a} * c);
    signature = fold(signature, a - b + c);
    signature = fold(signature, (a & b) ^ (~a & c));
    signature = fold(signature, a << b % 32);
    signature = fold(signature, b >> c % 32);
    signature = fold(signature, a < c ? a : c);
  }
  return signature;
}

/// Each step rewrites every register from itself and the next, which keeps all of them live. It can
/// be undone, so a wrong bit stays until the end.
GPUVET_SHARED Word register_signature(Job job) {
  constexpr Word count = 144;
  RandomBits random{job.seed, job.stream()};
  Word held[count];
  GPUVET_UNROLL
  for (Word i = 0; i < count; ++i) held[i] = random.next();
  held[0] ^= job.flip;
  GPUVET_NO_UNROLL
  for (Word step = 0; step < job.steps; ++step) {
    GPUVET_UNROLL
    for (Word i = 0; i < count; ++i) held[i] = fold(held[i], held[(i + 1) % count]);
  }
  Word signature = 0;
  GPUVET_UNROLL
  for (Word i = 0; i < count; ++i) signature = fold(signature, held[i]);
  return signature;
}

/// A multiply-add, a product and a sum in each range of exponent.
template <Unit unit, class Math>
GPUVET_SHARED Word float_signature(Job job) {
  using Bits = typename Math::Bits;
  constexpr FloatFormat format = format_of(unit);
  constexpr Bits one = packed<Bits>(Count{format.bias()} << format.mantissa_bits, format);
  constexpr Bits minus_zero = packed<Bits>(Count{1} << (format.width() - 1), format);
  RandomBits random{job.seed, job.stream()};
  Word signature = 0;
  GPUVET_NO_UNROLL
  for (Word step = 0; step < job.steps; ++step) {
    GPUVET_UNROLL
    for (Word each = 0; each < exponent_ranges; ++each) {
      const auto range = static_cast<Range>(each);
      const Bits a = floats_from(random.next<Bits>(), format, range);
      const Bits b = floats_from(random.next<Bits>(), format,
                                 range == Range::spread ? range : Range::near_one);
      const Bits c = floats_from(random.next<Bits>(), format, range);
      signature = fold(signature, Math::fma(a, b, c) ^ take_flip(job));
      signature = fold(signature, Math::fma(a, b, minus_zero));
      signature = fold(signature, Math::fma(a, one, c));
    }
  }
  return signature;
}

/// Chains of multiply-adds with nothing between them. Each sum stays between 1 and 2, and products
/// of odd mantissas never round as a tie. So a sum that is one bit off stays off to the end.
template <Unit unit, class Math>
GPUVET_SHARED Word dense_signature(Job job) {
  using Bits = typename Math::Bits;
  constexpr FloatFormat format = format_of(unit);
  constexpr Bits quarter = Bits{1} << (format.mantissa_bits - 2);
  constexpr Word chain = 1024;  // of products under 2^-12
  constexpr Word rows = 4;
  constexpr Word columns = dense_sums / rows;
  RandomBits random{job.seed, job.stream()};
  Word signature = 0;
  GPUVET_NO_UNROLL
  for (Word done = 0; done < job.steps; done += chain) {
    const auto factor_from = [&](Bits bits) {
      return floats_from(bits | 1U, format, format.bias() - 7, 1, format.mantissa_bits);
    };
    Bits factors[columns];
    GPUVET_UNROLL
    for (Word i = 0; i < columns; ++i) factors[i] = factor_from(random.next<Bits>());
    Bits sums[dense_sums];
    GPUVET_UNROLL
    for (Word i = 0; i < dense_sums; ++i) {
      sums[i] = quarter * (4 * format.bias() + 1) + random.next<Bits>() % (2 * quarter);
    }
    sums[0] ^= take_flip(job);
    const Word steps = job.steps - done < chain ? job.steps - done : chain;
    GPUVET_UNROLL_16
    for (Word step = 0; step < steps; ++step) {
      GPUVET_UNROLL
      for (Word i = 0; i < dense_sums; ++i) {
        // One factor is a constant, since the registers cannot supply three operands a cycle.
        const Bits constant = factor_from(RandomBits{1, i / columns}.next<Bits>());
        sums[i] = Math::fma(factors[i % columns], constant, sums[i]);
      }
    }
    GPUVET_UNROLL
    for (Word i = 0; i < dense_sums; ++i) signature = fold(signature, sums[i]);
  }
  return signature;
}

/// IEEE division and square root start from the special function unit, and have one right answer.
/// Its approximations have none, but are the same on every SM.
template <class Math>
GPUVET_SHARED Word special_signature(Job job) {
  constexpr FloatFormat format = format_of(Unit::fp32);
  RandomBits random{job.seed, job.stream()};
  Word signature = 0;
  GPUVET_NO_UNROLL
  for (Word turn = 0; turn < job.steps * exponent_ranges; ++turn) {
    const auto range = static_cast<Range>(turn % exponent_ranges);
    const Word positive = floats_from(random.next() >> 1U, format, range);
    const Word modest = floats_from(random.next(), format, Range::near_one);
    const auto take = [&](Word result) { signature = fold(signature, result ^ take_flip(job)); };
    if (job.mode == Mode::exact) {
      take(Math::divide(positive, modest));
      take(Math::square_root(positive));
    } else {
      Math::approximate(positive, modest, take);
    }
  }
  return signature;
}

/// A warp multiplies 8 by 4 doubles with 4 by 8, and each lane holds two of the sums. `Math` gets
/// a function that gives any lane's element of either matrix.
template <class Math>
GPUVET_SHARED Word tensor_fp64_signature(Job job) {
  const Word lane = job.thread % 32;
  Word signature = 0;
  GPUVET_NO_UNROLL
  for (Word turn = 0; turn < job.steps * exponent_ranges; ++turn) {
    const auto element = [&](Word matrix, Word of_lane) {
      RandomBits random{job.seed, job.stream() - lane + of_lane, (turn * 4 + matrix) * 2};
      const Range range =
          matrix == 1 ? Range::near_one : static_cast<Range>(turn % exponent_ranges);
      return floats_from(random.next<Count>(), format_of(Unit::fp64),
                         job.mode == Mode::exact ? Range::small_integers : range);
    };
    Count first = element(2, lane);
    Count second = element(3, lane);
    Math::multiply_add(element, lane, first, second);
    signature = fold(fold(signature, first ^ take_flip(job)), second);
  }
  return signature;
}

}  // namespace gpuvet::kernels

// NOLINTEND(*-avoid-c-arrays,modernize-loop-convert)
