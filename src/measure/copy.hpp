#pragma once

// Queues the work that moves data. None of it waits.

#include "measure/gpu_context.hpp"
#include "model/request.hpp"

namespace gpuvet::measure {

/// A stream, and the context that it belongs to.
struct Queue {
  GpuContext* device;
  cu::Stream stream;
};

inline Queue main_queue(GpuContext& device) { return {&device, device.main()}; }
inline Queue side_queue(GpuContext& device) { return {&device, device.side()}; }

/// `later` waits for what is now in `earlier`.
inline void order(Queue earlier, Queue later) {
  earlier.device->order(earlier.stream, *later.device, later.stream);
}

/// Blocks enough for `words`, at `words_per_block` each.
Shape grid_for(kernels::Count words, kernels::Count words_per_block);

/// Launches a kernel that takes a cell a thread.
template <class Args>
void launch_cells(Queue queue, Block block, Args args, driver::Here where = driver::Here()) {
  queue.device->launch(queue.stream, grid_for(args.words, block.threads.x * kernels::cell_words),
                       block.threads, args, block.shared, where);
}

/// The queue's GPU does the work. At most one of the regions is on the host.
void copy(Queue queue, Engine engine, const Region& to, const Region& from);

}  // namespace gpuvet::measure
