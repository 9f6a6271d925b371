#pragma once

// The arguments and results of the compute kernel, which the `compute` check and the burn-in share.
// One block runs on each SM. All blocks do the same work, and fold its results into signatures.
// NVRTC compiles this file.

#include "kernels/arguments.hpp"

// NOLINTBEGIN(*-avoid-c-arrays): device code has no std::array

namespace gpuvet::kernels {

/// The first ones make the others' operands and signatures, so a fault in them shows everywhere.
enum class Unit : Word {
  int32,
  registers,
  shared,
  atomics,
  remainder,
  shuffle,
  scatter,
  fp32,
  fp64,
  fp16,
  bf16,
  division,
  special,
  tensor_fp64,
  tensor_tf32,
  tensor_fp16,
  tensor_bf16,
  tensor_fp8,
  tensor_int8,
  count,
};

GPUVET_SHARED constexpr Word bit_of(Unit unit) { return 1U << static_cast<Word>(unit); }

enum class Mode : Word {
  exact,   ///< only work whose result is defined to the bit, so that the host can repeat it
  varied,  ///< whole mantissas and every range of exponent
  dense,   ///< the full rate. Only here is a result used again before it is in the signature
};

enum class TensorInstruction : Word { none, mma_volta, mma, wgmma };

/// Some work for one unit.
struct Slice {
  Unit unit;
  Mode mode;
  Word steps;
  Word row;  ///< of the signatures, which the slices of one unit share
};

/// Lets a test flip bits in one result of each slice of a unit. With no bits it does nothing.
struct PlantedFault {
  static constexpr Word every_sm = ~0U;
  Unit unit;
  Word sm;
  Word thread;
  Word bits;
};

constexpr Word most_slices = 3 * static_cast<Word>(Unit::count);

/// The start of the results, which begin as zeros. After it come a `place_word` for each block, and
/// then the rows of signatures, each with a word for each block.
struct ComputeTotals {
  Count receipt;
  Word built_units;  ///< the `bit_of` each that this build has code for. It skips the others
  TensorInstruction instruction;
  // Summed over the blocks.
  Count cycles;
  Count nanoseconds[most_slices];
};

/// An SM's ID, and a bit for each of its four quarters in which a warp ran.
GPUVET_SHARED Word place_word(Word sm, Word quarters) { return sm << 4U | quarters; }
constexpr Word all_quarters = 0xF;

struct ComputeArgs {
  static constexpr const char* kernel = "gpuvet_compute";
  /// Three warps in each quarter. They take nearly all registers, so an SM holds only one block.
  static constexpr Word most_threads = 384;
  Address results;
  Address scratch;  ///< of `scatter_words` for each block
  Word seed;
  Word shared_words;  ///< of dynamic shared memory: 48 KiB or more
  PlantedFault planted;
  Word slice_count;
  /// Each block starts at another one, so the mix of work on the whole GPU stays the same.
  Slice slices[most_slices];
};

GPUVET_SHARED Word seed_of_slice(Word seed, Word index) { return scramble(index, 1, seed); }

/// Few enough for an SM's L1 cache to hold them beside all of its shared memory.
constexpr Word scatter_words = 4096;

/// A step of a tensor unit is one product, by each group of four warps, of 64 rows and 256 columns
/// that are 32 bytes deep.
constexpr Word tile_rows = 64;
constexpr Word tile_columns = 256;
constexpr Word step_bytes = 32;
constexpr Word group_threads = 128;
/// A dense step of the FP32 or FP64 cores is this many multiply-adds in each thread.
constexpr Word dense_sums = 32;

}  // namespace gpuvet::kernels

// NOLINTEND(*-avoid-c-arrays)
