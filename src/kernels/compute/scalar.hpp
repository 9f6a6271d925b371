#pragma once

// The work of the units that a thread uses by itself. Device and host code share this file, and
// each supplies the instructions as a `Math`.

#include "kernels/compute/operands.hpp"

#ifdef __CUDACC__
#define GPUVET_UNROLL _Pragma("unroll")
#define GPUVET_UNROLL_4 _Pragma("unroll 4")
#define GPUVET_UNROLL_16 _Pragma("unroll 16")
#define GPUVET_NO_UNROLL _Pragma("unroll 1")
#else
#define GPUVET_UNROLL
#define GPUVET_UNROLL_4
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
    const auto take = [&](auto result, Word instruction) {
      signature = fold(signature, result_of(result, a, b, c, instruction));
    };
    take((a * b + c) ^ take_flip(job), 0);
    take(Count{a} * c, 1);
    take(a - b + c, 2);
    take((a & b) ^ (~a & c), 3);
    take(a << b % 32, 4);
    take(b >> c % 32, 5);
    take(a < c ? a : c, 6);
  }
  return signature;
}

/// Divisors of every length. A GPU has no instruction for this, and starts from a float's
/// reciprocal.
GPUVET_SHARED Word remainder_signature(Job job) {
  RandomBits random{job.seed, job.stream()};
  Word signature = 0;
  GPUVET_UNROLL_4
  for (Word step = 0; step < job.steps; ++step) {
    const Word a = random.next();
    const Word bits = random.next();
    const Word b = (bits | 1U << 31U) >> bits % 32;
    signature = fold(signature, result_of(a % b, a, b) ^ take_flip(job));
  }
  // Indices of 64 bits take several times as long.
  GPUVET_NO_UNROLL
  for (Word step = 0; step < job.steps; step += 64) {
    const auto a = random.next<Count>();
    const Count b = random.next<Count>() >> step / 64 % 64 | 1U;
    signature = fold(signature, result_of(a % b, a, b));
  }
  return signature;
}

/// Each lane takes a word from any lane, from its mirror, from below and from above. `Math` gets a
/// function that gives any lane's word.
template <class Math>
GPUVET_SHARED Word shuffle_signature(Job job) {
  const Word lane = job.thread % 32;
  Word signature = 0;
  GPUVET_UNROLL_4
  for (Word step = 0; step < job.steps; ++step) {
    const auto word_of = [&](Word of_lane) {
      return RandomBits{job.seed, job.stream() - lane + of_lane, step}.next();
    };
    Word instruction = 0;
    Math::shuffle(word_of, lane, word_of(lane) % 32, step % 32, [&](Word result) {
      signature = fold(signature, result_of(result, result, instruction++) ^ take_flip(job));
    });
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
    for (Word i = 0; i < count; ++i) {
      const Word next = held[(i + 1) % count];
      held[i] = result_of(fold(held[i], next), held[i], next);
    }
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
      const auto fma = [](Bits x, Bits y, Bits z) {
        return result_of(Math::fma(x, y, z), x, y, z);
      };
      signature = fold(signature, fma(a, b, c) ^ take_flip(job));
      signature = fold(signature, fma(a, b, minus_zero));
      signature = fold(signature, fma(a, one, c));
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
/// Very small and very large numbers take a far slower path, so they get one step in sixteen each.
template <class Math>
GPUVET_SHARED Word division_signature(Job job) {
  constexpr FloatFormat format = format_of(Unit::fp32);
  RandomBits random{job.seed, job.stream()};
  Word signature = 0;
  GPUVET_NO_UNROLL
  for (Word step = 0; step < job.steps; ++step) {
    const auto take = [&](Range range) {
      const Word a = floats_from(random.next() >> 1U, format, range);
      const Word b = floats_from(random.next(), format, Range::near_one);
      signature = fold(signature, result_of(Math::divide(a, b), a, b) ^ take_flip(job));
      return a;
    };
    const auto take_with_root = [&](Range range) {
      const Word a = take(range);
      signature = fold(signature, result_of(Math::square_root(a), a));
    };
    take_with_root(Range::spread);
    take(Range::spread);
    take(Range::spread);
    take(Range::near_one);
    if (step % 16 == 0) take_with_root(Range::tiny);
    if (step % 16 == 1) take_with_root(Range::huge);
  }
  return signature;
}

/// The approximations have no one right answer, but are the same on every SM. The host can only
/// check the division that is built on them.
template <class Math>
GPUVET_SHARED Word special_signature(Job job) {
  if (job.mode == Mode::exact) return division_signature<Math>(job);
  constexpr FloatFormat format = format_of(Unit::fp32);
  RandomBits random{job.seed, job.stream()};
  Word signature = 0;
  GPUVET_NO_UNROLL
  for (Word turn = 0; turn < job.steps * exponent_ranges; ++turn) {
    const auto range = static_cast<Range>(turn % exponent_ranges);
    const Word positive = floats_from(random.next() >> 1U, format, range);
    const Word modest = floats_from(random.next(), format, Range::near_one);
    Word function = 0;
    Math::approximate(positive, modest, [&](Word result, Word operand) {
      signature = fold(signature, result_of(result, operand, function++) ^ take_flip(job));
    });
  }
  return signature;
}

/// A warp multiplies 8 by 4 doubles with 4 by 8, and each lane holds two of the sums. Making the
/// operands takes longest, so two left matrices each meet two right ones. `Math` gets a function
/// that gives any lane's element of the left (0) or the right matrix (1).
template <class Math>
GPUVET_SHARED Word tensor_fp64_signature(Job job) {
  const Word lane = job.thread % 32;
  Word signature = 0;
  GPUVET_NO_UNROLL
  for (Word turn = 0; turn < job.steps * exponent_ranges; ++turn) {
    // Matrices 0 and 1 are the right ones, 2 and 3 the left ones, and 4 and 5 the first sums.
    const auto element = [&](Word matrix, Word of_lane) {
      RandomBits random{job.seed, job.stream() - lane + of_lane, (turn * 6 + matrix) * 2};
      const Range range = matrix < 2 ? Range::near_one : static_cast<Range>(turn % exponent_ranges);
      return floats_from(random.next<Count>(), format_of(Unit::fp64),
                         job.mode == Mode::exact ? Range::small_integers : range);
    };
    Count first = element(4, lane);
    Count second = element(5, lane);
    GPUVET_UNROLL
    for (Word product = 0; product < 4; ++product) {
      const auto factor = [&](Word side, Word of_lane) {
        return element(side == 0 ? 2 + product / 2 : product % 2, of_lane);
      };
      Math::multiply_add(factor, lane, first, second);
      // A sum of doubles has bits enough to stand for its operands.
      signature = fold(signature, result_of(first, first) ^ take_flip(job));
      signature = fold(signature, result_of(second, second));
    }
  }
  return signature;
}

}  // namespace gpuvet::kernels

// NOLINTEND(*-avoid-c-arrays,modernize-loop-convert)
