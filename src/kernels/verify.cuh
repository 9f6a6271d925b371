#pragma once

// Kernels that compare memory with the pattern.

#include "kernels/copy.cuh"

namespace gpuvet::kernels {

__device__ inline bool is_among_lowest(const Tally* tally, Count key) {
  return key >= static_cast<const volatile Tally*>(tally)->keys[mismatches_kept - 1];
}

/// Returns 1 for a wrong word, and files it if it is among the lowest.
__device__ inline Word note(Tally* tally, Count index, Word flipped) {
  if (flipped == 0) return 0;
  Count key = mismatch_key(index, flipped);
  if (!is_among_lowest(tally, key)) return 1;
    // Each place keeps the larger key and hands on the smaller: a sort that needs no lock.
#pragma unroll 1
  for (Word place = 0; place < mismatches_kept && key != 0; ++place) {
    const Count old = atomicMax(&tally->keys[place], key);
    key = old < key ? old : key;
  }
  return 1;
}

/// The bits in which one thread's cells differ from the pattern.
template <Word cells>
struct Flips {
  uint4 cell[cells];

  __device__ bool any() const {
    Word bits = 0;
#pragma unroll
    for (const uint4& each : cell) bits |= each.x | each.y | each.z | each.w;
    return bits != 0;
  }
};

__device__ inline uint4 flipped(uint4 seen, uint4 want) {
  return {seen.x ^ want.x, seen.y ^ want.y, seen.z ^ want.z, seen.w ^ want.w};
}

/// Files cells that lie `step` words apart. Inlined, this rare path would cost its caller
/// registers, and so reads in flight. It is given what was read, since a second read could be
/// right.
template <Word cells>
__device__ __noinline__ void note_flips(Tally* tally, Count word, Count step, Flips<cells> flips) {
  // Asked once: where all memory is wrong, every thread's reads of this word would queue up.
  const bool filing = is_among_lowest(tally, mismatch_key(word, 0));
  Word bad = 0;
  const auto count = [&](Word place, Word bits) {
    if (bits != 0) bad += filing ? note(tally, word + place, bits) : 1;
  };
#pragma unroll 1
  for (const uint4& cell : flips.cell) {
    count(0, cell.x);
    count(1, cell.y);
    count(2, cell.z);
    count(3, cell.w);
    word += step;
  }
  atomicAdd(&tally->bad_words, Count{bad});
}

__device__ inline void verify_cells_from(const VerifyArgs& args, Word start, Word step) {
  Flips<verify_cells> flips;
  // Ahead of the choice of pattern, so that all are in flight at once whichever it is.
#pragma unroll
  for (Word i = 0; i < verify_cells; ++i) {
    flips.cell[i] = __ldcs(at<const uint4>(args.from) + (start + i * step) / cell_words);
  }
  with_fill(args.pattern.fill, [&](auto tag) {
#pragma unroll
    for (Word i = 0; i < verify_cells; ++i) {
      flips.cell[i] =
          flipped(flips.cell[i], cell_at<decltype(tag)::value>(args.pattern, start + i * step));
    }
  });
  if (flips.any()) note_flips(at<Tally>(args.tally), start, step, flips);
}

__device__ inline void verify_words_from(const VerifyArgs& args, Count start) {
  Tally* const tally = at<Tally>(args.tally);
  Word bad = 0;
  with_fill(args.pattern.fill, [&](auto tag) {
#pragma unroll 1
    for (Count i = start; i < args.words; i += blockDim.x) {
      const Word want = word_at<decltype(tag)::value>(args.pattern, i);
      bad += note(tally, i, at<const Word>(args.from)[i] ^ want);
    }
  });
  if (bad != 0) atomicAdd(&tally->bad_words, Count{bad});
}

extern "C" __global__ void __launch_bounds__(256) gpuvet_verify(VerifyArgs args) {
  const Word step = blockDim.x * cell_words;
  const Word block_words = step * verify_cells;
  const Count block_start = Count{blockIdx.x} * block_words;
  if (block_start + block_words <= args.words) {
    verify_cells_from(args, static_cast<Word>(block_start) + threadIdx.x * cell_words, step);
  } else {
    verify_words_from(args, block_start + threadIdx.x);
  }
  if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) {
    at<Tally>(args.tally)->receipt = receipt_for(args.pattern);
  }
}

extern "C" __global__ void gpuvet_chase(ChaseArgs args) {
  Tally* const tally = at<Tally>(args.tally);
  for (Word read = 0; read < args.reads; ++read) {
    const Count word = Count{read} * args.stride;
    const Word seen = at<const volatile Word>(args.from)[word];
    // Whether there is a next read depends on this one, so the two cannot overlap.
    if (note(tally, word, seen ^ word_at<Fill::bits>(args.pattern, word)) != 0) {
      tally->bad_words = 1;
      break;
    }
  }
  tally->receipt = receipt_for(args.pattern);
}

}  // namespace gpuvet::kernels
