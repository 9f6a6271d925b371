#include "checks/table.hpp"
#include "plan/scheduler.hpp"

namespace gpuvet::checks {

using namespace plan;

void schedule_launch(Scheduler& scheduler) {
  for (const int gpu : scheduler.gpus) {
    scheduler.add_inside({.task = Task::prove, .check = Check::launch, .gpus = {gpu}});
    scheduler.add_inside(scheduler.measure(Metric::launch_latency, {gpu}, {}, Engine::sm));
  }
}

}  // namespace gpuvet::checks
