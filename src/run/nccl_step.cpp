#include "run/nccl_step.hpp"

#include "measure/traffic.hpp"
#include "nccl/check.hpp"
#include "nccl/nvidia/processes.hpp"
#include "sim/nccl/ranks.hpp"

namespace gpuvet::run {

Observations run_nccl_step(measure::WorkerState& worker, const Step& step,
                           const std::optional<sim::Options>& simulation,
                           std::optional<Seconds> time_left) {
  nccl::Settings settings{worker.fresh_seed(),
                          allowance(step, worker.machine, worker.step_timeout)};
  if (time_left) settings.deadline = after(*time_left * 0.7);
  settings.probe = [&] {
    return [&, meter = measure::TrafficMeter(worker, step.gpus)](Bytes payload) {
      const bool fits = worker.machine.unscaled(payload) <= measure::TrafficMeter::most_payload;
      return fits ? meter.per_byte_of(payload) : std::vector<Traffic>{};
    };
  };
  const nccl::RankStarter start =
      simulation ? sim::nccl_ranks(*simulation, worker.platform) : nccl::real_ranks();
  Observations seen = nccl::check(start, worker.machine, worker.request, step.gpus, settings);
  // What stopped a rank can have reached this process's contexts too.
  if (!seen.failures.empty()) worker.abandon();
  return seen;
}

}  // namespace gpuvet::run
