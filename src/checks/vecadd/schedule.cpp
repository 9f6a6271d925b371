#include "checks/table.hpp"
#include "plan/scheduler.hpp"

namespace gpuvet::checks {

using namespace plan;

void schedule_vecadd(Scheduler& scheduler) {
  for (const int gpu : scheduler.gpus) {
    scheduler.add_inside({.task = Task::prove, .check = Check::vecadd, .gpus = {gpu}});
    Step timed = scheduler.measure(Metric::vecadd, {gpu}, array_size, Engine::sm);
    timed.probe = !scheduler.wants(Check::memory);
    scheduler.add_inside(timed);
  }
}

}  // namespace gpuvet::checks
