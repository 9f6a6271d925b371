// The `vecadd` check: the GPU adds floats, and gets every one right.

#include <fmt/format.h>

#include "checks/table.hpp"
#include "checks/vecadd/kernels.hpp"
#include "measure/flows.hpp"
#include "measure/verify.hpp"
#include "model/values/text.hpp"

namespace gpuvet::checks {
namespace {

using namespace measure;

void add(Queue queue, const Region& sum, const Region& left, const Region& right) {
  launch_cells(queue, queue.device->blocks[kernels::AddArgs::kernel],
               kernels::AddArgs{sum.address, left.address, right.address, sum.words()});
}

/// Queues the sum of the first `size` of two fresh arrays, over a target full of other data.
/// Returns their seed.
kernels::Word queue_sum(StepContext& context, std::span<const Region> arrays, Bytes size) {
  const kernels::Word seed = context.worker.fresh_seed();
  fill(arrays[0], {seed, kernels::Fill::left, 0});
  fill(arrays[1], {seed, kernels::Fill::right, 0});
  fill(arrays[2], {seed, kernels::Fill::bits, 0});
  add(main_queue(context.device()), arrays[2].slice({}, size), arrays[0], arrays[1]);
  return seed;
}

void check_lengths(StepContext& context) {
  // Shorter than a cell, shorter than a block, and a little over whole blocks.
  constexpr std::array<std::size_t, 5> lengths{1, 7, 1000, 4099, 8197};
  constexpr std::size_t guard = 8;
  GpuContext& device = context.device();
  for (const std::size_t length : lengths) {
    const Bytes size = word_size * (length + guard);
    const auto arrays = device.regions(Place::gpu, 3, size, size);
    const kernels::Word seed = queue_sum(context, arrays, word_size * length);
    // The host checks these, so the GPU is not its own witness.
    const auto words = device.download<kernels::Word>(arrays[2]);
    auto wrong = verify(std::span(words).first(length), {seed, kernels::Fill::sum, 0});
    if (!wrong) wrong = verify(std::span(words).last(guard), {seed, kernels::Fill::bits, length});
    if (wrong) {
      context.report(std::move(*wrong), context.step().gpus, arrays);
      return;
    }
  }
  context.proved(fmt::format("every sum was right at lengths {}", fmt::join(lengths, ", ")));
}

void measure_vecadd(StepContext& context) {
  const Queue queue = main_queue(context.device());
  const auto arrays = context.buffers(context.device(), Place::gpu, 3);
  const auto move = [&](Bytes offset, Bytes size) {
    add(queue, arrays[2].slice(offset, size), arrays[0].slice(offset, size),
        arrays[1].slice(offset, size));
  };
  const Flow flow{context.step().gpus, queue, {arrays[0], arrays[1]}, arrays[2], move};
  tune_block(context, flow, context.device().blocks[kernels::AddArgs::kernel]);
  measure_flows(context, std::array{flow}, 3);
}

void hello_vecadd(StepContext& context) {
  GpuContext& device = context.device();
  const std::uint64_t length = context.worker.request.elements;
  const auto arrays = device.regions(Place::gpu, 3, word_size * length, word_size * length);
  const kernels::Word seed = queue_sum(context, arrays, word_size * length);
  if (auto wrong = verify(arrays[2], {seed, kernels::Fill::sum, 0})) {
    context.report(std::move(*wrong), context.step().gpus, arrays);
    return;
  }
  constexpr std::uint64_t at_each_end = 3;
  for (std::uint64_t index = 0; index < length; ++index) {
    if (index == at_each_end && length > 2 * at_each_end) index = length - at_each_end;
    const auto element = [&](const Region& array) {
      return static_cast<double>(
          device.download<float>(array.slice(word_size * index, word_size)).front());
    };
    context.seen.sums.push_back(
        {device.gpu(), index, element(arrays[0]), element(arrays[1]), element(arrays[2])});
  }
  context.proved(fmt::format("{} checked, and none was wrong", counted(length, "sum")));
}

}  // namespace

void run_vecadd(StepContext& context) {
  const Task task = context.step().task;
  if (task == Task::hello) return hello_vecadd(context);
  task == Task::prove ? check_lengths(context) : measure_vecadd(context);
}

}  // namespace gpuvet::checks
