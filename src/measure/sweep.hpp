#pragma once

// Passes over most of a GPU's memory.

#include "measure/samples.hpp"
#include "measure/step_context.hpp"
#include "measure/verify.hpp"

namespace gpuvet::measure {

/// Much of a GPU's memory, in pieces: a fragmented GPU has no single block so large.
struct Claim {
  std::vector<driver::Owned<cu::Address>> owners;
  std::vector<Region> regions;
  Bytes size;
  double coverage = 0;  ///< of the memory that was free
};

/// Takes 97% of the free memory, or as much as the step allows.
Claim claim_memory(StepContext& context);
/// An integrated GPU's free memory is the host's, which must not be starved.
bool shares_memory(const GpuContext& device);

using Pass = std::function<void(PatternCheck&, const Region&, kernels::Pattern)>;

void write_pass(PatternCheck& unused, const Region& region, kernels::Pattern pattern);
void read_pass(PatternCheck& pattern_check, const Region& region, kernels::Pattern pattern);

/// Queues a pass over all the regions, through which one pattern runs on.
void queue_pass(const Claim& claim, PatternCheck& pattern_check, kernels::Pattern pattern,
                const Pass& pass, bool backwards = false);
/// Times the passes that `queue` adds, at most two of which check. Empty when they found bad words.
std::optional<Seconds> time_passes(StepContext& context, const Claim& claim,
                                   const std::function<void(PatternCheck&)>& queue);

void file_rate(StepContext& context, const Claim& claim, const Samples& samples);

}  // namespace gpuvet::measure
