#pragma once

// What the host knows of each unit of the compute kernel.

#include "kernels/compute/arguments.hpp"
#include "model/tables/compute_types.hpp"

namespace gpuvet::kernels {

struct UnitRow {
  Unit id;
  std::string_view name;  ///< as a sentence calls it
  ComputeType type;       ///< as a report calls it
  int least_capability;
  /// Of `Mode::varied`. Twelve times as many give each lane over 100,000 results, in which a fault
  /// in one operand of 2^14 shows about six times.
  Word steps;
  /// What one of a lane's results takes on Hopper. The burn-in shares out its time by this, so that
  /// it finds faults of the same rarity in every unit.
  int nanoseconds;
};

inline constexpr auto unit_rows = std::to_array<UnitRow>({
    {Unit::int32, "integer cores", ComputeType::int32, 0, 2048, 6},
    {Unit::registers, "registers", ComputeType::registers, 0, 512, 2},
    {Unit::shared, "shared memory", ComputeType::shared, 0, 12, 19},
    {Unit::atomics, "atomics", ComputeType::atomics, 0, 2048, 6},
    {Unit::remainder, "integer remainder", ComputeType::remainder, 0, 3072, 24},
    {Unit::shuffle, "warp shuffles", ComputeType::shuffle, 0, 2048, 5},
    {Unit::scatter, "scattered loads and stores", ComputeType::scatter, 0, 144, 46},
    {Unit::fp32, "FP32 cores", ComputeType::fp32, 0, 1024, 8},
    {Unit::fp64, "FP64 cores", ComputeType::fp64, 0, 512, 15},
    {Unit::fp16, "FP16 cores", ComputeType::fp16, 53, 512, 8},
    {Unit::bf16, "BF16 cores", ComputeType::bf16, 80, 512, 8},
    {Unit::division, "FP32 division", ComputeType::division, 0, 768, 28},
    {Unit::special, "special functions", ComputeType::special, 0, 256, 8},
    {Unit::tensor_fp64, "FP64 tensor cores", ComputeType::fp64, 80, 128, 19},
    {Unit::tensor_tf32, "TF32 tensor cores", ComputeType::tf32, 80, 128, 17},
    {Unit::tensor_fp16, "FP16 tensor cores", ComputeType::fp16, 70, 128, 17},
    {Unit::tensor_bf16, "BF16 tensor cores", ComputeType::bf16, 80, 128, 17},
    {Unit::tensor_fp8, "FP8 tensor cores", ComputeType::fp8, 89, 128, 17},
    {Unit::tensor_int8, "INT8 tensor cores", ComputeType::int8, 75, 128, 10},
});
static_assert(has_every_row(unit_rows));

constexpr const UnitRow& row_of(Unit unit) { return unit_rows[static_cast<std::size_t>(unit)]; }

constexpr bool is_tensor(Unit unit) { return unit >= Unit::tensor_fp64; }
/// Whether its steps are products of the tile in shared memory.
constexpr bool uses_tile(Unit unit) { return unit > Unit::tensor_fp64; }

/// In one dense step of one block. A multiply-add counts as two.
constexpr double dense_operations(Unit unit) {
  constexpr double threads = ComputeArgs::most_threads;
  if (!uses_tile(unit)) return 2 * threads * dense_sums;
  const double bytes = unit == Unit::tensor_tf32 ? 4 : (unit < Unit::tensor_fp8 ? 2 : 1);
  return 2 * threads / group_threads * tile_rows * tile_columns * step_bytes / bytes;
}

}  // namespace gpuvet::kernels
