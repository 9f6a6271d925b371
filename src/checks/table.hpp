#pragma once

// Where each check's code is. Its folder holds a schedule, which says what steps it takes, and a
// function that runs one of them in a worker.

#include "model/tables/checks.hpp"

namespace gpuvet::plan {
class Scheduler;
}
namespace gpuvet::measure {
class StepContext;
}

namespace gpuvet::checks {

using Schedule = void(plan::Scheduler&);
using Run = void(measure::StepContext&);

Schedule schedule_launch, schedule_vecadd, schedule_compute, schedule_memory_copy,
    schedule_memory_sweep, schedule_host_link, schedule_peer, schedule_pes, schedule_nccl,
    schedule_burn_in;
Run run_driver, run_launch, run_vecadd, run_compute, run_memory, run_host_link, run_peer,
    run_burn_in;

struct Stage {
  Check check;
  Schedule* schedule;
};

/// In the order in which they run. The driver's steps open and close every run, and the checks that
/// only listen look before and after all of them.
constexpr auto stages = std::to_array<Stage>({
    {Check::launch, schedule_launch},
    {Check::vecadd, schedule_vecadd},
    {Check::memory, schedule_memory_copy},
    {Check::compute, schedule_compute},
    {Check::host_link, schedule_host_link},
    {Check::peer, schedule_peer},
    {Check::pes, schedule_pes},
    {Check::burn_in, schedule_burn_in},
    // Late, because the driver wipes freed memory with a copy engine. After a sweep that halves the
    // rate from the host for a good part of a second.
    {Check::memory, schedule_memory_sweep},
    // Its start outlasts that. After it there is nothing that a hang in it could keep from running.
    {Check::nccl, schedule_nccl},
});
static_assert(std::ranges::all_of(every<Check>(), [](Check check) {
  return check == Check::driver || row_of(check).listens ||
         std::ranges::count(stages, check, &Stage::check) > 0;
}));

struct Runner {
  Check id;
  Run* run;  ///< null for a check that runs in helper processes, or only listens
};

constexpr auto runners = std::to_array<Runner>({
    {Check::driver, run_driver},
    {Check::launch, run_launch},
    {Check::vecadd, run_vecadd},
    {Check::compute, run_compute},
    {Check::memory, run_memory},
    {Check::host_link, run_host_link},
    {Check::peer, run_peer},
    {Check::pes, nullptr},
    {Check::nccl, nullptr},
    {Check::burn_in, run_burn_in},
    {Check::health, nullptr},
    {Check::nic, nullptr},

});
static_assert(has_every_row(runners));

}  // namespace gpuvet::checks
