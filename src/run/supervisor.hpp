#pragma once

#include <functional>

#include "expect/expectations.hpp"
#include "sim/simulator.hpp"

namespace gpuvet::run {

struct Job {
  Request request;
  std::vector<std::string> devices;  ///< indices and UUIDs, as typed
  expect::Overrides overrides;
  std::optional<sim::Options> simulation;  ///< has passed `sim::validate`
  std::uint32_t seed = 0;                  ///< of the data

  std::optional<Seconds> time_limit;
  /// How long a GPU may take to answer, over the time that its data needs.
  Seconds step_timeout{10};
  /// When this becomes readable, the run stops with what it has.
  int stop_descriptor = -1;
  /// Hears what is being done, and the share of the steps that is over.
  std::function<void(const std::string&, double)> progress;
  /// Hears each sample of `watch`, and how long it has run.
  std::function<void(const Machine&, const std::vector<GpuState>&, Seconds)> sampled;
};

/// Runs the job in workers, and always returns, whatever they do. It never calls CUDA or NVML, and
/// installs no signal handler. Throws UsageError.
Evidence supervise(const Job& job);

}  // namespace gpuvet::run
