#include "checks/table.hpp"
#include "plan/scheduler.hpp"

namespace gpuvet::checks {

using namespace plan;

void schedule_pes(Scheduler& scheduler) {
  if (!scheduler.from(Level::standard) && !has(scheduler.request.named, Check::pes))
    return scheduler.skip({Check::pes, "not part of level quick"});
  Step step{.task = Task::pes};
  for (const int gpu : scheduler.gpus) {
    if (scheduler.busy(gpu)) {
      scheduler.skip({Check::pes, "another process is using the GPU", {gpu}, true});
    } else {
      step.gpus.push_back(gpu);
    }
  }
  if (!step.gpus.empty()) scheduler.add_round({{step}});
}

}  // namespace gpuvet::checks
