#pragma once

// Launches the compute kernel, and reads its results.

#include <set>

#include "kernels/compute/units.hpp"
#include "measure/step_context.hpp"

namespace gpuvet::checks {

/// What one launch gave.
struct ComputeResults {
  kernels::ComputeArgs args;
  kernels::ComputeTotals totals;
  std::size_t blocks;
  std::vector<kernels::Word> words;  ///< the blocks' places, and then the rows of signatures

  std::span<const kernels::Slice> slices() const { return {args.slices, args.slice_count}; }
  bool ran() const;
  bool built(kernels::Unit unit) const { return (totals.built_units & bit_of(unit)) != 0; }
  /// As the `variant` of a tensor rate.
  Variant instruction() const;
  int sm_of(std::size_t block) const { return static_cast<int>(words[block] >> 4U); }
  /// The SMs in which all four quarters took part.
  std::set<int> whole_sms() const;
  /// One for each block.
  std::span<const kernels::Word> signatures(kernels::Word row) const;
  /// The mean over the blocks.
  Seconds time_of(std::size_t slice) const;
  /// The SMs' own count of cycles, over the time that they took.
  double clock_mhz() const;
};

class ComputeKernel {
 public:
  explicit ComputeKernel(measure::StepContext& context);

  /// Those that the GPU has.
  std::vector<kernels::Unit> units() const;
  std::size_t sms() const { return blocks_; }

  /// Identical GPUs get the same seed for the same `number` of one step, and each run gets others.
  kernels::ComputeArgs arguments(std::span<const kernels::Slice> slices,
                                 kernels::Word number) const;
  /// Launches whose numbers follow one another have separate results, and can be queued together.
  void queue(cu::Stream stream, const kernels::ComputeArgs& args);
  /// Waits for the main stream.
  ComputeResults read(const kernels::ComputeArgs& args);
  ComputeResults run(const kernels::ComputeArgs& args);

  measure::Region memory() const { return {&device_, memory_.get(), nullptr, memory_size_}; }

 private:
  measure::Region results_of(const kernels::ComputeArgs& args) const;

  measure::StepContext& context_;
  measure::GpuContext& device_;
  std::size_t blocks_;
  Bytes shared_;
  Bytes results_size_;
  Bytes memory_size_;  ///< the results of two launches, and then the scratch memory
  driver::Owned<cu::Address> memory_;
};

/// The steps that would fill `wanted`, when `steps` took `taken`.
kernels::Word steps_to_fill(Seconds wanted, kernels::Word steps, Seconds taken);

// The two kinds of step of the `compute` check.
void prove_every_unit(measure::StepContext& context);
void measure_compute_rate(measure::StepContext& context);

}  // namespace gpuvet::checks
