#pragma once

#include "discover/monitor.hpp"
#include "model/observations.hpp"

namespace gpuvet::discover {

struct Discovery {
  Machine machine;
  /// One with no GPUs means that CUDA cannot be used; the machine then has what NVML alone shows.
  std::vector<Failure> failures;
};

/// What lists the GPUs. NVML ignores CUDA_VISIBLE_DEVICES, and does not start CUDA at all.
enum class Source { cuda, nvml };

/// Makes no context, so it does not disturb a GPU that is in use. `announce` hears each stage
/// before it starts, so that a hang can be named.
Discovery discover(driver::Platform& platform, const Monitor& monitor,
                   const std::function<void(const std::string&)>& announce,
                   Source source = Source::cuda);

}  // namespace gpuvet::discover
