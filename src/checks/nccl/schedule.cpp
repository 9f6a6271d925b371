#include "checks/table.hpp"
#include "plan/scheduler.hpp"

namespace gpuvet::checks {

using namespace plan;

void schedule_nccl(Scheduler& scheduler) {
  const Request& request = scheduler.request;
  const bool named = has(request.named, Check::nccl);
  if (!scheduler.from(Level::standard) && !named)
    return scheduler.skip({Check::nccl, "not part of level quick"});
  if (scheduler.gpus.size() < 2 && !named)
    return scheduler.skip({Check::nccl, "it needs two GPUs; --ranks 2 lets two ranks share one"});
  Step step{.task = Task::nccl};
  for (const int gpu : scheduler.gpus) {
    if (scheduler.busy(gpu)) {
      scheduler.skip({Check::nccl, "another process is using the GPU", {gpu}, true});
    } else {
      step.gpus.push_back(gpu);
    }
  }
  if (!step.gpus.empty()) scheduler.add_round({{step}});
}

}  // namespace gpuvet::checks
