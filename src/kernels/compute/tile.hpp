#pragma once

// The matrices of the tensor units. Device and host code share this file.
//
// Shared memory holds lines of 128 bytes: 64 rows of the left matrix, then 256 columns of the
// right. A step takes the next quarter of each line.

#include "kernels/compute/operands.hpp"

namespace gpuvet::kernels {

constexpr Word tile_lines = tile_rows + tile_columns;
constexpr Word line_words = 32;
constexpr Word step_words = step_bytes / 4;
constexpr Word line_steps = line_words / step_words;
constexpr Word thread_sums = tile_rows * tile_columns / group_threads;

/// After this many steps the sums start again, with fresh matrices.
GPUVET_SHARED Word steps_per_fill(Mode mode) { return mode == Mode::dense ? 4096 : line_steps; }
GPUVET_SHARED Word steps_per_fold(Mode mode) { return mode == Mode::dense ? 1024 : 1; }

/// Once its lines are used up, the left matrix moves on into those of the right.
GPUVET_SHARED Word first_left_line(Word step) { return step / line_steps % 32 * 8; }

/// Where a word lies. The 16-byte cells of a line are swizzled, so that the same cell of eight
/// lines is in different banks.
GPUVET_SHARED Word tile_offset(Word line, Word word) {
  return line * line_words + (word ^ line % 8 * cell_words);
}

/// `fill` tells apart the matrices of one slice.
GPUVET_SHARED Word tile_word(Unit unit, const Job& job, Word fill, Word line, Word word) {
  const Word random = scramble(line * line_words + word, fill, job.seed);
  if (unit == Unit::tensor_int8) return random;
  const FloatFormat format = format_of(unit);
  if (job.mode == Mode::exact) return floats_from(random, format, Range::small_integers);
  // Under 2 in size, like a model's weights.
  if (job.mode == Mode::dense)
    return floats_from(random, format, format.bias() - 7, 8, format.mantissa_bits);
  // The right matrix leaves out the last range, since two huge factors would overflow.
  const Word range =
      line < tile_rows ? (line + fill) % exponent_ranges : (line + fill) % (exponent_ranges - 1);
  return floats_from(random, format, static_cast<Range>(range));
}

}  // namespace gpuvet::kernels
