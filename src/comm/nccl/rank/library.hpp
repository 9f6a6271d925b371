#pragma once

#include "comm/nccl/job.hpp"
#include "measure/gpu_context.hpp"

namespace gpuvet::nccl {

/// One collective on floats, so many times over.
struct Collective {
  Metric metric = Metric::allreduce;
  cu::Address send = 0;
  cu::Address receive = 0;
  Bytes size;  ///< of the whole array, which is a whole number of cells for each rank
  int iterations = 1;
};

/// What one rank uses of NCCL, which is NVIDIA's library or simulated. Calls throw
/// process::HelperError or driver::CallError.
class Library {
 public:
  Library() = default;
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  virtual ~Library() = default;

  /// Returns its version, its path and the user's settings.
  virtual NcclSetup load() = 0;
  virtual CuMemHost try_cumem_host(measure::GpuContext& device) = 0;
  /// Lays these variables over the user's and any earlier ones. NCCL reads those of its network at
  /// `unique_id`, and the rest at `init`.
  virtual void configure(int rank, const NcclSettings& own) = 0;
  virtual std::string unique_id() = 0;
  /// Its work goes on the device's main stream.
  virtual void init(measure::GpuContext& device, const std::string& id, int ranks) = 0;

  /// Only queues it. Every rank has done so before any is asked to finish.
  virtual void launch(const Collective& collective) = 0;
  /// Waits, and returns the time that all its iterations took.
  virtual Seconds finish() = 0;

  /// The lines that it has logged since the last call.
  virtual std::string take_log() = 0;
};

}  // namespace gpuvet::nccl
