// The `host-link` check: data crosses between host and GPU whole, and at the link's rate.

#include "checks/table.hpp"
#include "measure/flows.hpp"

namespace gpuvet::checks {
namespace {

using namespace measure;

void measure_host_link(StepContext& context) {
  const Step& step = context.step();
  const Request& request = context.worker.request;
  // Pinning is slow, so room for a duplex step is taken from the start.
  const std::size_t count = request.command == Command::check || request.duplex ? 2 : 1;
  std::vector<Flow> flows;
  for (std::size_t place = 0; place < step.gpus.size(); ++place) {
    GpuContext& device = context.device(place);
    const auto on_host = context.buffers(device, Place::host, count);
    const auto on_gpu = context.buffers(device, Place::gpu, count);
    if (step.metric != Metric::gpu_to_host) {
      flows.push_back(copy_flow({device.gpu()}, main_queue(device), step.engine, on_gpu.front(),
                                on_host.front()));
    }
    if (step.metric != Metric::host_to_gpu) {
      flows.push_back(copy_flow({device.gpu()}, side_queue(device), step.engine, on_host.back(),
                                on_gpu.back()));
    }
  }
  measure_flows(context, flows);
}

/// The driver copies such memory through a pinned buffer of its own, on the calling thread.
void measure_pageable(StepContext& context) {
  GpuContext& device = context.device();
  const Region on_gpu = context.buffers(device, Place::gpu, 1).front();
  std::vector<std::byte> memory(on_gpu.size.count);
  const Region on_host{&device, 0, memory.data(), on_gpu.size};
  const bool up = context.step().metric == Metric::host_to_gpu;
  measure_flows(context, std::array{copy_flow({device.gpu()}, main_queue(device), Engine::copy,
                                              up ? on_gpu : on_host, up ? on_host : on_gpu)});
}

void measure_host_latency(StepContext& context) {
  measure_read_latency(context, context.device(),
                       context.buffers(context.device(), Place::host, 1).front());
}

}  // namespace

void run_host_link(StepContext& context) {
  if (context.step().pageable) return measure_pageable(context);
  is_latency(context.step().metric) ? measure_host_latency(context) : measure_host_link(context);
}

}  // namespace gpuvet::checks
