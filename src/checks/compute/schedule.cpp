#include "checks/table.hpp"
#include "plan/scheduler.hpp"

namespace gpuvet::checks {

using namespace plan;

void schedule_compute(Scheduler& scheduler) {
  const Machine& machine = scheduler.machine;
  // The length of one sample. All of them are over before the power limit lowers the clock much,
  // which it does by another amount for each chip.
  Seconds length{scheduler.from(Level::standard) ? 0.003 : 0.001};
  if (machine.instrumented) length = {};
  for (const int gpu : scheduler.gpus) {
    scheduler.add_inside({.task = Task::prove, .check = Check::compute, .gpus = {gpu}});
    const auto add_rate = [&](Metric metric, ComputeType type) {
      scheduler.add_inside({.gpus = {gpu},
                            .metric = metric,
                            .engine = Engine::sm,
                            .duration = machine.scaled(length),
                            .type = type});
    };
    // These come first, since tensor work lowers the clock.
    add_rate(Metric::arithmetic, ComputeType::fp32);
    add_rate(Metric::arithmetic, ComputeType::fp64);
    const int capability = machine.gpu(gpu).compute_capability.value_or(0);
    if (capability >= 70)
      add_rate(Metric::tensor, capability >= 80 ? ComputeType::bf16 : ComputeType::fp16);
    if (capability >= 89) add_rate(Metric::tensor, ComputeType::fp8);
  }
}

}  // namespace gpuvet::checks
