#include "kernels/compute/host.hpp"

#include <bit>
#include <cmath>
#include <map>
#include <mutex>

#include "kernels/compute/scalar.hpp"

namespace gpuvet::kernels {
namespace {

constexpr Word block_threads = ComputeArgs::most_threads;

template <class Real, class RealBits>
struct IeeeMath {
  using Bits = RealBits;
  static Real real(Bits bits) { return std::bit_cast<Real>(bits); }
  static Bits bits(Real value) { return std::bit_cast<Bits>(value); }

  static Bits fma(Bits a, Bits b, Bits c) { return bits(std::fma(real(a), real(b), real(c))); }
  static Bits divide(Bits a, Bits b) { return bits(real(a) / real(b)); }
  static Bits square_root(Bits a) { return bits(std::sqrt(real(a))); }

  static void approximate(Bits positive, Bits modest, auto take) {
    const Real x = real(positive);
    const Real y = real(modest);
    for (const Real result : {1 / x, 1 / std::sqrt(x), std::log2(x)}) take(bits(result), positive);
    for (const Real result : {std::exp2(y), std::sin(y), std::cos(y), std::tanh(y)})
      take(bits(result), modest);
  }

  static void multiply_add(auto element, Word lane, Bits& first, Bits& second) {
    for (Word depth = 0; depth < 4; ++depth) {
      const Bits left = element(0, lane / 4 * 4 + depth);
      first = fma(left, element(1, lane % 4 * 8 + depth), first);
      second = fma(left, element(1, lane % 4 * 8 + 4 + depth), second);
    }
  }
};
using FloatMath = IeeeMath<float, Word>;
using DoubleMath = IeeeMath<double, Count>;

template <Unit unit>
struct PairMath {
  using Bits = Word;
  static Bits fma(Bits a, Bits b, Bits c) {
    return narrow_fma(a & 0xFFFFU, b & 0xFFFFU, c & 0xFFFFU, format_of(unit)) |
           narrow_fma(a >> 16U, b >> 16U, c >> 16U, format_of(unit)) << 16U;
  }
};

struct LaneMath {
  static void shuffle(auto word_of, Word lane, Word source, Word distance, auto take) {
    take(word_of(source));
    take(word_of(lane ^ distance));
    take(word_of(lane < distance ? lane : lane - distance));
    take(word_of(lane + distance < 32 ? lane + distance : lane));
  }
};

/// Threads of one stream do the same work, so it is done once.
ThreadSignatures by_stream(const BlockWork& work, Word (*signature_of)(Job)) {
  ThreadSignatures signatures;
  for (Word thread = 0; thread < block_threads; ++thread) {
    Job job = work.job(thread);
    job.flip = 0;
    signatures[thread] = thread % group_threads < 32 ? signature_of(job) : signatures[thread - 32];
  }
  if (work.flip != 0)
    signatures.at(work.faulty_thread) = signature_of(work.job(work.faulty_thread));
  return signatures;
}

ThreadSignatures read_shared_patterns(const BlockWork& work) {
  ThreadSignatures signatures{};
  for (Word turn = 0; turn < 2 * work.steps; ++turn) {
    for (Word first = 0; first < work.shared_words; first += block_threads) {
      for (Word thread = 0; thread < std::min(block_threads, work.shared_words - first); ++thread) {
        const Word index = work.shared_words - 1 - first - thread;
        const Word flip = turn == 0 && index == work.faulty_thread ? work.flip : 0;
        signatures[thread] =
            fold(signatures[thread], shared_pattern(index, turn, work.seed) ^ flip);
      }
    }
  }
  return signatures;
}

/// A word holds what follows from its index, wherever the store to it came from.
ThreadSignatures read_scattered(const BlockWork& work) {
  ThreadSignatures signatures{};
  for (Word step = 0; step < work.steps; ++step) {
    for (Word i = 0; i < scatter_words; ++i) {
      const Word index = scattered_index(i, 2 * step + 1, work.seed);
      const Word flip = step == 0 && i == work.faulty_thread ? work.flip : 0;
      Word& signature = signatures[i % block_threads];
      signature = fold(signature, scramble(index, step, work.seed) ^ flip);
    }
  }
  return signatures;
}

ThreadSignatures apply_atomics(const BlockWork& work, Word& total) {
  ThreadSignatures signatures{};
  for (Word done = 0; done < work.steps; done += atomic_steps_per_fold) {
    std::array<Word, 3 * atomic_cells> cells{};
    const Word end = std::min(work.steps, done + atomic_steps_per_fold);
    for (Word thread = 0; thread < block_threads; ++thread) {
      RandomBits random{work.seed, thread, done};
      Word value = 0;
      for (Word step = done; step < end; ++step) {
        value = random.next();
        const Word cell = atomic_cell(thread, step);
        cells[cell] += value ^ (step == 0 ? work.job(thread).flip : 0);
        cells[atomic_cells + cell] ^= value;
        cells[2 * atomic_cells + cell] = std::max(cells[2 * atomic_cells + cell], value);
      }
      total += value;
    }
    for (Word i = 0; i < cells.size(); ++i) signatures[i] = fold(signatures[i], cells[i]);
  }
  return signatures;
}

template <Unit unit, class Math>
ThreadSignatures use_cores(const BlockWork& work) {
  return by_stream(
      work, work.mode == Mode::dense ? dense_signature<unit, Math> : float_signature<unit, Math>);
}

ThreadSignatures thread_signatures(const BlockWork& work, Word& total) {
  switch (work.unit) {
    case Unit::int32:
      return by_stream(work, integer_signature);
    case Unit::registers:
      return by_stream(work, register_signature);
    case Unit::shared:
      return read_shared_patterns(work);
    case Unit::atomics:
      return apply_atomics(work, total);
    case Unit::remainder:
      return by_stream(work, remainder_signature);
    case Unit::shuffle:
      return by_stream(work, shuffle_signature<LaneMath>);
    case Unit::scatter:
      return read_scattered(work);
    case Unit::division:
      return by_stream(work, division_signature<FloatMath>);
    case Unit::fp32:
      return use_cores<Unit::fp32, FloatMath>(work);
    case Unit::fp64:
      return use_cores<Unit::fp64, DoubleMath>(work);
    case Unit::fp16:
      return by_stream(work, float_signature<Unit::fp16, PairMath<Unit::fp16>>);
    case Unit::bf16:
      return by_stream(work, float_signature<Unit::bf16, PairMath<Unit::bf16>>);
    case Unit::special:
      return by_stream(work, special_signature<FloatMath>);
    case Unit::tensor_fp64:
      return by_stream(work, tensor_fp64_signature<DoubleMath>);
    default:
      return multiply_tiles_on_host(work);
  }
}

}  // namespace

Word signature_on_host(const BlockWork& work) {
  constexpr std::size_t most_kept = 4096;
  static std::mutex mutex;
  static std::map<BlockWork, Word> kept;
  const std::scoped_lock lock(mutex);
  if (const auto known = kept.find(work); known != kept.end()) return known->second;

  Word total = 0;
  const ThreadSignatures signatures = thread_signatures(work, total);
  for (Word thread = 0; thread < block_threads; ++thread) {
    total += thread_share(signatures[thread], work.job(thread));
  }
  if (kept.size() == most_kept) kept.clear();
  return kept[work] = total;
}

}  // namespace gpuvet::kernels
