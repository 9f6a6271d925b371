#include "run/pe_step.hpp"

#include "pes/check.hpp"
#include "pes/nvshmem/processes.hpp"
#include "sim/pes.hpp"

namespace gpuvet::run {

Observations run_pe_step(measure::WorkerState& worker, const Step& step,
                         const std::optional<sim::Options>& simulation) {
  const pes::TeamFactory make_team =
      simulation ? sim::pe_teams(worker.platform, sim::pe_faults(*simulation))
                 : pes::nvshmem_teams();
  Observations seen =
      pes::check(*worker.platform.host, make_team, worker.machine, worker.request, step.gpus,
                 {worker.fresh_seed(), allowance(step, worker.machine, worker.step_timeout)});
  // What stopped a PE can have reached this process's contexts too.
  if (!seen.failures.empty()) worker.abandon();
  return seen;
}

}  // namespace gpuvet::run
