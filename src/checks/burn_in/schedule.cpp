#include "checks/table.hpp"
#include "plan/scheduler.hpp"

namespace gpuvet::checks {

using namespace plan;

void schedule_burn_in(Scheduler& scheduler) {
  const Request& request = scheduler.request;
  const Machine& machine = scheduler.machine;
  std::vector<int> gpus;
  for (const int gpu : scheduler.gpus) {
    if (scheduler.busy(gpu)) {
      scheduler.skip({Check::burn_in, "another process is using the GPU", {gpu}, true});
      continue;
    }
    gpus.push_back(gpu);
  }
  if (gpus.empty()) return;

  // Three cycles show a trend, and twelve fill a line.
  const int cycles = static_cast<int>(std::clamp(request.duration / Seconds{5}, 3.0, 12.0));
  const Seconds slice = machine.scaled(request.duration / cycles);
  for (int cycle = 0; cycle < cycles; ++cycle) {
    const auto step = [&](Metric metric, std::vector<int> on, double share) {
      return Step{.gpus = std::move(on),
                  .metric = metric,
                  .engine = Engine::sm,
                  .bytes = machine.instrumented ? machine.scaled(instrumented_size) : Bytes{},
                  .run = cycle,
                  .duration = slice * share};
    };
    Step links = step(Metric::all_links, gpus, 0.1);
    links.engine = Engine::copy;
    if (!machine.instrumented) links.bytes = machine.scaled(gib(1));
    links.all_at_once = true;
    scheduler.add_round({{links}});
    // The tensor load comes last, and so hides the driver's wiping of the patterns' memory.
    Round round;
    for (const int gpu : gpus) {
      round.push_back({step(Metric::pattern_march, {gpu}, 0.15), step(Metric::matmul, {gpu}, 0.7)});
      round.back().back().bytes = links.bytes;
    }
    scheduler.add_round(std::move(round));
  }
}

}  // namespace gpuvet::checks
