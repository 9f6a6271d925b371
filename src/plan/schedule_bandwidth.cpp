#include <fmt/format.h>

#include "plan/schedule.hpp"

namespace gpuvet::plan {
namespace {

/// Why `path`, which is `direct` or `nvlink`, cannot be measured; empty when it can.
std::string why_not_direct(Path path, const Request& request, const Machine& machine) {
  const int from = request.devices.front();
  const int to = request.devices.back();
  if (from == to) {
    if (request.devices.size() == 1 || path == Path::nvlink) {
      return fmt::format("the {} path needs two GPUs", name_of(path));
    }
    return request.engine == Engine::sm ? "a kernel cannot reach another context on its own GPU"
                                        : "";
  }
  if (path == Path::nvlink && route_between(machine, from, to).nvlinks == 0) {
    return fmt::format("no active NVLink is reported between GPUs {} and {}", from, to);
  }
  std::string reason = why_no_access(machine, from, to);
  if (reason.empty() && request.duplex) reason = why_no_access(machine, to, from);
  return reason.empty() ? "" : fmt::format("between GPUs {} and {} {}", from, to, reason);
}

/// A path can be slow or corrupt in one direction alone. The largest size is enough to show that.
Lane way_back(const Scheduler& scheduler, const Lane& columns) {
  const Bytes size = scheduler.request.sizes.back();
  Lane lane;
  for (Step step : columns) {
    if (!is_pair(step.gpus) || is_duplex(step.metric) || step.metric == Metric::staged_serial)
      continue;
    std::ranges::reverse(step.gpus);
    if (step.metric == Metric::peer &&
        !why_no_access(scheduler.machine, step.gpus[0], step.gpus[1]).empty())
      step.metric = Metric::staged;
    step.bytes = scheduler.machine.scaled(size);
    step.probe = size >= mib(1);
    if (!has(lane, step)) lane.push_back(step);
  }
  return lane;
}

}  // namespace

void schedule_bandwidth(Scheduler& scheduler) {
  const Request& request = scheduler.request;
  const Machine& machine = scheduler.machine;
  if (has(request.paths, Path::nccl))
    return scheduler.add_round(
        {{{.task = Task::nccl, .gpus = scheduler.gpus, .bytes = request.sizes.back()}}});
  if (has(request.paths, Path::nvshmem))
    return scheduler.add_round(
        {{{.task = Task::pes, .gpus = scheduler.gpus, .bytes = request.sizes.back()}}});
  const std::vector pair{request.devices.front(), request.devices.back()};
  Lane columns;
  const auto add = [&](Metric metric, const std::vector<int>& gpus) {
    const Step step{.gpus = gpus, .metric = metric, .engine = request.engine};
    if (!has(columns, step)) columns.push_back(step);
  };
  const auto add_staged = [&] {
    add(Metric::staged_serial, pair);
    add(Metric::staged, pair);
  };
  for (const Path path : request.paths) {
    if (path == Path::pcie) {
      add_staged();
    } else if (path == Path::host || path == Path::local) {
      for (const int gpu : scheduler.gpus) {
        add(path == Path::host ? Metric::host_to_gpu : Metric::memory_copy, {gpu});
        if (path == Path::host) add(Metric::gpu_to_host, {gpu});
        if (path == Path::host && request.duplex) add(Metric::host_duplex, {gpu});
        if (path != Path::host || !request.pageable) continue;
        for (const Metric metric : {Metric::host_to_gpu, Metric::gpu_to_host})
          columns.push_back({.gpus = {gpu}, .metric = metric, .pageable = true});
      }
    } else if (const std::string reason = why_not_direct(path, request, machine); reason.empty()) {
      add(Metric::peer, pair);
      if (request.duplex) add(Metric::peer_duplex, pair);
    } else {
      scheduler.skip({Check::peer, reason, {}, request.paths_named});
      if (path == Path::direct && request.devices.size() == 2) add_staged();
    }
  }
  if (columns.empty()) return;

  for (int run = 0; run < request.repeat; ++run) {
    Lane lane;
    // Largest first, so that memory is pinned once.
    for (auto size = request.sizes.rbegin(); size != request.sizes.rend(); ++size) {
      for (Step step : columns) {
        step.bytes = machine.scaled(*size);
        step.run = run;
        // On small transfers the counters would show mostly other traffic.
        step.probe = size == request.sizes.rbegin() && *size >= mib(1) && !step.pageable;
        lane.push_back(step);
      }
    }
    scheduler.add_round({lane});
  }
  scheduler.add({way_back(scheduler, columns)});
}

}  // namespace gpuvet::plan
