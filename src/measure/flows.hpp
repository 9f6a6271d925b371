#pragma once

// The one way that a rate is measured: fresh data in, timed work, every byte checked where it
// landed.

#include "measure/step_context.hpp"

namespace gpuvet::measure {

/// Data on its way from one or two sources to a target.
struct Flow {
  std::vector<int> gpus;  ///< source then destination, or the one GPU
  Queue queue;            ///< the work starts and ends there
  /// One is copied as it is; two are added.
  std::vector<Region> sources;
  Region target;
  /// Queues the transfer of one stretch of the regions.
  std::function<void(Bytes offset, Bytes size)> move;
  std::optional<Region> relay;  ///< host memory that the data passes through
};

Flow copy_flow(std::vector<int> gpus, Queue queue, Engine engine, Region to, Region from);

/// Runs the flows at the same time, again and again, and files their summed rate, or each one's for
/// a step that is `all_at_once` and has no variant. `passes` is how often each byte counts: 2 for a
/// read and a write. Wrong data files a Defect instead, and a `Task::transfer` runs them once and
/// files a Proof.
void measure_flows(StepContext& context, std::span<const Flow> flows, unsigned passes = 1);

/// Sets `block`, which the flow's kernel is launched with, to the size that runs it fastest. That
/// differs by several percent, and between cards as alike as H100 and H200. The quick level
/// leaves `block` as it is.
void tune_block(StepContext& context, const Flow& flow, Block& block);

/// Files the time of one read of `region` by a kernel of `reader`'s.
void measure_read_latency(StepContext& context, GpuContext& reader, const Region& region);

}  // namespace gpuvet::measure
