#pragma once

// The seam between the exercise and the PEs, which are processes on NVSHMEM or simulated.

#include <functional>
#include <memory>
#include <stdexcept>

#include "comm/pes/calls.hpp"
#include "model/observations.hpp"
#include "process/helper.hpp"

namespace gpuvet::pes {

/// The PEs of one NVSHMEM job.
struct Job {
  std::vector<Gpu> gpus;  ///< one for each PE
  int first_pe = 0;       ///< what the report calls its PE 0, since a run can have several jobs
  Seconds timeout{10};    ///< for one turn
  /// A network can lie between them. NVSHMEM then gets no single value from the host or a stream,
  /// can lack calls from the host altogether, and finishes a blocking put only at a quiet.
  bool remote = false;
  bool patient = false;  ///< a start was too slow, so this one gets longer

  int size() const { return static_cast<int>(gpus.size()); }
  const Gpu& gpu(int pe) const { return gpus.at(static_cast<std::size_t>(pe)); }
  /// How many PEs use each GPU.
  int sharers() const {
    const auto on_first = [&](const Gpu& each) { return each.index == gpus.front().index; };
    return static_cast<int>(std::count_if(gpus.begin(), gpus.end(), on_first));
  }
};

/// `failure.pes` holds numbers within the team.
using PeError = process::HelperError;
using process::Unavailable;

/// Destroying a team stops its PEs.
class Team {
 public:
  Team() = default;
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  virtual ~Team() = default;

  /// Gives each PE its script, and returns when all have finished. A PE with an empty script waits
  /// on the CPU, and so leaves a shared GPU to the others. Throws PeError.
  virtual std::vector<Answers> run(const std::vector<Script>& scripts) = 0;
  /// A turn that goes beyond it ends as a hang. Simulated PEs take no real time.
  virtual void set_deadline(Clock::time_point /*deadline*/) {}
  /// After nvshmem_finalize: has the PEs close their GPUs, and gives their processes away. Throws
  /// PeError.
  virtual process::Helpers hand_over() { return {}; }
};

/// Starts a team. Throws Unavailable or PeError.
using TeamFactory = std::function<std::unique_ptr<Team>(const Job&)>;

}  // namespace gpuvet::pes
