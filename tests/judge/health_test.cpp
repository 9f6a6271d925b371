#include "evidence.hpp"

namespace gpuvet::judge::test {
namespace {

auto replays_in_an_hour(std::uint64_t count) {
  return [count](Evidence& run) {
    gpu_of(run, 0).state.seconds = Seconds{100};
    state_of(run, 0, Moment::after).seconds = Seconds{3700};
    *state_of(run, 0, Moment::after).errors.pcie_replays += count;
  };
}

TEST(JudgeHealth, FindsThrottlingAndLetsItExplainSlowFigures) {
  expect_scenarios({
      {"the power brake",
       switched_run(),
       [](Evidence& run) {
         state_of(run, 0, Moment::memory_load).slowdowns = 0x88;
         slow_down(run, Check::memory, {0}, 0.1);
         slow_down(run, Check::host_link, {0}, 0.3);
         change_pairs_of(run, 0, [](Measurement& each) { each.value *= 0.1; });
       },
       Verdict::fail,
       {"fail throttled 0"},
       "power brake"},
      {"heat",
       switched_run(1),
       [](Evidence& run) { state_of(run, 0, Moment::memory_load).slowdowns = 0x48; },
       Verdict::fail,
       {"fail throttled 0"},
       "too hot"},
      {"a flicker of hardware slowdown",
       switched_run(1),
       [](Evidence& run) { state_of(run, 0, Moment::memory_load).slowdowns = 0x8; },
       Verdict::pass,
       {}},
      {"the same with collapsed clocks",
       switched_run(1),
       [](Evidence& run) {
         state_of(run, 0, Moment::memory_load).slowdowns = 0x8;
         state_of(run, 0, Moment::memory_load).sm_clock_mhz = 400;
       },
       Verdict::fail,
       {"fail throttled 0"}},
      {"a power cap under load",
       switched_run(1),
       [](Evidence& run) {
         state_of(run, 0, Moment::memory_load).slowdowns = 0x4;
         state_of(run, 0, Moment::memory_load).sm_clock_mhz = 600;
       },
       Verdict::pass,
       {}},
      {"a clock still rising",
       switched_run(1),
       [](Evidence& run) { state_of(run, 0, Moment::memory_load).sm_clock_mhz = 345; },
       Verdict::pass,
       {}},
      {"every GPU, as one finding",
       switched_run(4),
       [](Evidence& run) {
         for (Gpu& gpu : run.machine.gpus) gpu.state.slowdowns = 0x88;
       },
       Verdict::fail,
       {"fail throttled 0,1,2,3"}},
      {"slow memory with no reason",
       switched_run(1),
       [](Evidence& run) { slow_down(run, Check::memory, {0}, 0.5); },
       Verdict::fail,
       {"fail memory-slow 0"}},
  });
}

TEST(JudgeHealth, CountsOnlyErrorsThatAreNew) {
  expect_scenarios({
      {"a few replays",
       switched_run(1),
       [](Evidence& run) { state_of(run, 0, Moment::after).errors.pcie_replays = 14; },
       Verdict::pass,
       {},
       "9 replays"},
      {"ten replays",
       switched_run(1),
       [](Evidence& run) { state_of(run, 0, Moment::after).errors.pcie_replays = 15; },
       Verdict::warn,
       {"warn pcie-errors 0"}},
      {"ten replays in an hour",
       switched_run(1),
       replays_in_an_hour(10),
       Verdict::pass,
       {},
       "10 replays"},
      {"a replay a second for an hour",
       switched_run(1),
       replays_in_an_hour(3600),
       Verdict::warn,
       {"warn pcie-errors 0"}},
      {"one NVLink recovery",
       switched_run(),
       [](Evidence& run) { state_of(run, 3, Moment::after).errors.nvlink_recoveries = 6; },
       Verdict::fail,
       {"fail nvlink-errors 3"}},
      {"NVLink CRC errors",
       switched_run(),
       [](Evidence& run) { state_of(run, 3, Moment::after).errors.nvlink_crc = 500; },
       Verdict::warn,
       {"warn nvlink-errors 3"}},
      {"a pending repair",
       switched_run(1),
       [](Evidence& run) { gpu_of(run, 0).repair_pending = true; },
       Verdict::warn,
       {"warn memory-repair-pending 0"}},
      {"a failed repair",
       switched_run(1),
       [](Evidence& run) { gpu_of(run, 0).repair_failed = true; },
       Verdict::fail,
       {"fail memory-ecc 0"}},
      {"persistence mode",
       switched_run(1),
       [](Evidence& run) { gpu_of(run, 0).persistence = false; },
       Verdict::pass,
       {},
       "Persistence"},
      {"a lone GPU needs no fabric",
       switched_run(1),
       [](Evidence& run) { gpu_of(run, 0).fabric = Fabric::not_started; },
       Verdict::pass,
       {}},
      {"a stuck fabric",
       imported("H100", 2),
       [](Evidence& run) {
         for (Gpu& gpu : run.machine.gpus) gpu.fabric = Fabric::in_progress;
       },
       Verdict::fail,
       {"fail fabric-not-ready 0,1"}},
  });
}

TEST(JudgeVerdict, NeverPassesWhatItCouldNotJudge) {
  expect_scenarios({
      {"a busy GPU",
       switched_run(),
       [](Evidence& run) {
         gpu_of(run, 1).state.memory_used = gib(60);
         slow_down(run, Check::host_link, {1}, 0.2);
         change_pairs_of(run, 1, [](Measurement& each) { each.value *= 0.1; });
       },
       Verdict::incomplete,
       {"warn gpu-busy 1"}},
      {"a busy GPU that was not asked about",
       switched_run(),
       [](Evidence& run) {
         gpu_of(run, 1).state.memory_used = gib(60);
         run.request.devices = {0};
         run.seen.measurements.resize(3);
       },
       Verdict::pass,
       {}},
      {"a fault beside a busy GPU",
       switched_run(),
       [](Evidence& run) {
         gpu_of(run, 1).state.memory_used = gib(60);
         slow_down(run, Check::host_link, {2}, 0.2);
       },
       Verdict::fail,
       {"fail host-link-slow 2", "warn gpu-busy 1"}},
      {"a wanted skip",
       switched_run(1),
       [](Evidence& run) {
         run.seen.skipped = {{Check::peer, "the time limit", {}, true}};
       },
       Verdict::incomplete,
       {},
       "peer did not run: the time limit"},
      {"a named skip",
       switched_run(1),
       [](Evidence& run) {
         run.seen.skipped = {{Check::pes, "no NVSHMEM"}};
         run.request.named = {Check::pes};
       },
       Verdict::incomplete,
       {}},
      {"a skip that does not apply",
       switched_run(1),
       [](Evidence& run) {
         run.seen.skipped = {{Check::peer, "one GPU"}};
       },
       Verdict::pass,
       {}},
      {"a sanitizer",
       switched_run(1),
       [](Evidence& run) {
         run.machine.instrumented = true;
         slow_down(run, Check::host_link, {0}, 0.01);
       },
       Verdict::pass,
       {},
       "no speed was judged"},
      {"an unknown GPU",
       imported("Z9000", 1, {figure(Metric::host_to_gpu, {0}, 25)}),
       {},
       Verdict::incomplete,
       {}},
      {"an unknown GPU with a known link",
       imported("Z9000", 1, {figure(Metric::host_to_gpu, {0}, 25)}),
       [](Evidence& run) {
         gpu_of(run, 0).state.pcie = {4, 16};
       },
       Verdict::pass,
       {},
       "speed only"},
      {"a slow figure of no GPU",
       imported("H100", 1, {figure(Metric::host_to_gpu, {}, 5)}),
       {},
       Verdict::incomplete,
       {}},
      {"only a name", imported("H100", 1), {}, Verdict::incomplete, {}},
      {"only a latency",
       imported("H100", 1, {figure(Metric::host_latency, {0}, 1.2)}),
       {},
       Verdict::incomplete,
       {}},
      {"a simulation",
       switched_run(1),
       [](Evidence& run) { run.machine.simulation = "h100-vm"; },
       Verdict::pass,
       {},
       "simulated"},
  });
}

}  // namespace
}  // namespace gpuvet::judge::test
