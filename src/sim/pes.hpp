#pragma once

#include "comm/pes/team.hpp"
#include "driver/platform.hpp"
#include "sim/simulator.hpp"

namespace gpuvet::sim {

/// By the PE numbers of the report.
struct PeFaults {
  std::vector<int> puts_lost;      ///< puts to these vanish
  std::vector<int> crashes;        ///< these die at their first transfer
  std::vector<int> atomics_lost;   ///< one of each other PE's atomics on these has no effect
  std::vector<int> signals_early;  ///< the signal of a put-with-signal reaches these first
  bool slow_start = false;         ///< nvshmem_init outlasts the usual limit
  /// A broken library, to show that the exercise would catch one.
  bool fence_ignored = false;
};

/// Teams whose PEs are contexts in this process, and whose puts and gets are peer copies. They
/// stand in for NVSHMEM on a simulated machine only. `platform` must outlive them.
pes::TeamFactory pe_teams(driver::Platform& platform, PeFaults faults);

PeFaults pe_faults(const Options& simulation);
/// Throws UsageError for a fault in a PE beyond the `count` that the run has.
void validate_pes(const Options& simulation, int count);

}  // namespace gpuvet::sim
