// The simulator's stand-in for the compute kernel. The host does one SM's work, and does it again
// for an SM with a fault.

#include <cmath>
#include <utility>

#include "kernels/compute/host.hpp"
#include "kernels/compute/units.hpp"
#include "model/values/text.hpp"
#include "sim/kernel_access.hpp"

namespace gpuvet::sim {
namespace {

using kernels::ComputeArgs;
using kernels::Mode;
using kernels::PlantedFault;
using kernels::Slice;
using kernels::TensorInstruction;
using kernels::Unit;

TensorInstruction instruction_of(int capability) {
  if (capability == 90) return TensorInstruction::wgmma;
  if (capability >= 75) return TensorInstruction::mma;
  return capability >= 70 ? TensorInstruction::mma_volta : TensorInstruction::none;
}

/// The multiply-adds that an SM finishes in a cycle of dense work.
double multiply_adds_per_cycle(const GpuBlueprint& gpu, Unit unit) {
  const int capability = gpu.capability;
  const bool of_graphics_chip = !has(std::array{60, 70, 80, 90, 100, 103}, capability);
  if (unit == Unit::fp32) return capability > 80 || capability == 61 ? 124 : 62;
  if (unit == Unit::fp64)
    return of_graphics_chip ? (capability == 61 ? 4 : 2) : (capability >= 90 ? 63 : 31.5);
  const bool geforce = contains(gpu.name, "GeForce");
  const double of_16_bits =
      capability == 90 ? 2030 : (geforce ? 250 : (capability < 80 || of_graphics_chip ? 490 : 990));
  // Data-centre Blackwell's `mma.sync` does FP8 as FP16.
  if (unit == Unit::tensor_fp8 && capability > 90 && !of_graphics_chip) return of_16_bits;
  return of_16_bits * dense_operations(unit) / dense_operations(Unit::tensor_fp16);
}

double cycles_of(const GpuBlueprint& gpu, const Slice& slice) {
  // Any other step is mostly the making of its operands and the folding of its results.
  if (slice.mode != Mode::dense) return 600.0 * slice.steps;
  return dense_operations(slice.unit) / 2 / multiply_adds_per_cycle(gpu, slice.unit) * slice.steps;
}

double clock_mhz(const GpuBlueprint& gpu, const Card& card, const Slice& slice) {
  double share = card.clock_pace;
  if (card.overheated()) share /= 2;
  if (card.has_fault(GpuFault::power_brake)) share /= 4;
  if (uses_tile(slice.unit) && slice.mode == Mode::dense) {
    // Hopper's tensor cores draw enough current to slow the clock.
    if (gpu.capability == 90) share *= 0.87;
    // Power goes with the cube of the clock.
    share *= std::cbrt(card.power_limit_w.value_or(gpu.power_w) / static_cast<double>(gpu.power_w));
  }
  return card.locked_mhz.value_or(gpu.clock_mhz) * share;
}

/// Only the burn-in keeps several units at their full rate, and only that makes a card hot.
bool is_sustained(std::span<const Slice> slices) {
  return std::ranges::count(slices, Mode::dense, &Slice::mode) > 1;
}

/// The fault of the card's own that strikes this slice, or else the one that was asked for.
PlantedFault fault_in(const Card& card, const ComputeArgs& args, Word index) {
  const Slice& slice = args.slices[index];
  // Small integers leave a tensor core's low bits at zero, and a division corrects its first guess.
  const bool low_bits_show =
      slice.mode != Mode::exact || slice.unit < Unit::special || slice.unit == Unit::tensor_int8;
  for (const BadUnit& bad : card.bad_units) {
    if (bad.type != row_of(slice.unit).type || !low_bits_show) continue;
    const Word thread = kernels::seed_of_slice(args.seed, index) % ComputeArgs::most_threads;
    return {slice.unit, bad.sm ? static_cast<Word>(*bad.sm) : PlantedFault::every_sm, thread, 1};
  }
  return args.planted;
}

void sign_slice(const Launch& launch, const ComputeArgs& args, Word index, PlantedFault fault,
                std::span<Word> signatures) {
  const GpuBlueprint& gpu = launch.world->hardware.plan.gpu;
  const Slice& slice = args.slices[index];
  kernels::BlockWork work{slice.unit,        slice.mode,
                          slice.steps,       kernels::seed_of_slice(args.seed, index),
                          args.shared_words, instruction_of(gpu.capability)};
  const Word correct = signature_on_host(work);
  work.faulty_thread = fault.thread;
  work.flip = fault.bits;
  const Word faulty =
      fault.unit == slice.unit && fault.bits != 0 ? signature_on_host(work) : correct;
  for (Word block = 0; block < signatures.size(); ++block) {
    const bool struck =
        fault.sm == PlantedFault::every_sm || fault.sm == block % static_cast<Word>(gpu.sms);
    signatures[block] += struck ? faulty : correct;
  }
}

/// Adds to the card's sustained work, and says whether its rare fault falls into that time.
bool work_until_flaky(Card& card, Seconds time) {
  constexpr Seconds kernel_time{0.05};
  const Seconds before = std::exchange(card.tensor_work, card.tensor_work + time);
  const Seconds period = kernel_time * card.flaky_every;
  return card.flaky_every > 0 &&
         std::floor(card.tensor_work / period) > std::floor(before / period);
}

}  // namespace

Operation twin_of(const Launch& launch, const ComputeArgs& args) {
  const GpuBlueprint& gpu = launch.world->hardware.plan.gpu;
  Card& card = launch.world->hardware.card(launch.gpu);
  const std::span slices(args.slices, args.slice_count);
  const Count blocks = launch.grid.x;

  kernels::ComputeTotals totals{
      .receipt = kernels::receipt_for({args.seed, kernels::Fill::bits, 0}),
      .instruction = instruction_of(gpu.capability)};
  for (const kernels::UnitRow& row : kernels::unit_rows) {
    if (row.least_capability <= gpu.capability) totals.built_units |= bit_of(row.id);
  }
  Seconds time{};
  for (std::size_t index = 0; index < slices.size(); ++index) {
    const Slice& slice = slices[index];
    const double hertz = clock_mhz(gpu, card, slice) * 1e6;
    const double cycles = cycles_of(gpu, slice);
    time += Seconds{cycles / hertz};
    totals.cycles += static_cast<Count>(cycles * static_cast<double>(blocks));
    totals.nanoseconds[index] =
        static_cast<Count>(cycles / hertz * 1e9 * static_cast<double>(blocks));
  }
  const bool flaky = is_sustained(slices) &&
                     work_until_flaky(card, time * static_cast<double>(launch.world->scale));

  Operation operation = small(launch, route_of(launch, {}), {}, [=, &card] {
    items_at<kernels::ComputeTotals>(launch, args.results).front() = totals;
    const auto row_at = [&](Count row) {
      return items_at<Word>(launch, args.results + sizeof totals + row * blocks * sizeof(Word),
                            blocks);
    };
    const auto sms = static_cast<Word>(launch.world->hardware.plan.gpu.sms);
    Word block = 0;
    for (Word& place : row_at(0))
      place |= kernels::place_word(block++ % sms, kernels::all_quarters);
    for (Word index = 0; index < args.slice_count; ++index) {
      const Slice& slice = args.slices[index];
      if ((totals.built_units & bit_of(slice.unit)) == 0) continue;
      const PlantedFault fault = flaky && index == 0
                                     ? PlantedFault{slice.unit, args.seed % sms, 0, 1}
                                     : fault_in(card, args, index);
      sign_slice(launch, args, index, fault, row_at(1 + slice.row));
    }
  });
  const Count waves = (blocks - 1) / static_cast<Count>(gpu.sms) + 1;
  operation.overhead =
      launch.world->scaled(launch_time) + to_ticks(time * static_cast<double>(waves));
  return operation;
}

}  // namespace gpuvet::sim
