// The `health` and `nic` checks and `gpuvet watch`, on whole simulated machines.

#include <csignal>
#include <thread>

#include "live/reports.hpp"
#include "model/json.hpp"
#include "run/watch_record.hpp"

namespace gpuvet::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// All the findings, each as "fail nic-down mlx5_2".
std::string told(const Report& report) {
  std::vector<std::string> lines;
  lines.reserve(report.findings.size());
  for (const Finding& each : report.findings)
    lines.push_back(fmt::format("{} {} {}{}", name_of(each.severity), name_of(each.code),
                                fmt::join(each.gpus, ","), fmt::join(each.nics, ",")));
  return fmt::format("{}", fmt::join(lines, "; "));
}

Report listen(std::string_view options, std::string_view machine = "hgx-h100") {
  return simulate(machine, fmt::format("--only health,nic {}", options));
}

Report watch(std::string_view options, std::string_view machine = "hgx-h100") {
  return run_gpuvet(fmt::format("watch --json --simulate {} {}", machine, options)).report();
}

using Cases = std::vector<std::pair<std::string, std::string>>;

TEST(Listening, EachFaultIsFoundOnItsPartAndNoOtherByCheckAndByWatch) {
  for (const auto& [fault, findings] : Cases{{"xid:gpu=2,code=79,age=1h", "fail gpu-lost 2"},
                                             {"xid:gpu=2,code=79,age=3h", "info gpu-lost 2"},
                                             {"xid:gpu=2,code=48,age=0", "fail memory-ecc 2"},
                                             {"xid:gpu=2,code=94", "warn memory-ecc 2"},
                                             {"xid:gpu=2,code=109", "info gpu-error 2"},
                                             {"xid:gpu=2,code=109,age=0", "warn gpu-error 2"},
                                             {"xid:gpu=2,code=48", "warn memory-ecc 2"},
                                             {"xid:gpu=2,code=74", "warn nvlink-errors 2"},
                                             {"xid:gpu=2,code=119", "warn gpu-error 2"},
                                             {"xid:gpu=2,code=64", "fail memory-ecc 2"},
                                             {"xid:gpu=2,code=158", "fail needs-reset 2"},
                                             {"xid:gpu=2,code=167", "fail pcie-errors 2"},
                                             {"xid:gpu=2,code=169", "fail gpu-error 2"},
                                             {"xid:gpu=2,code=173", "fail gpu-error 2"},
                                             {"xid:gpu=2,code=175", "fail memory-ecc 2"},
                                             {"xid:gpu=2,code=11", "info program-error 2"},
                                             {"xid:gpu=2,code=39", "info program-error 2"},
                                             {"xid:gpu=2,code=68", "info program-error 2"},
                                             {"xid:gpu=2,code=106", "info gpu-error 2"},
                                             {"xid:gpu=2,code=162", "info gpu-error 2"},
                                             {"xid:gpu=2,code=163", "info gpu-error 2"},
                                             {"no-start:gpu=2", "fail gpu-missing "},
                                             {"absent:gpu=2", "fail gpu-missing "},
                                             {"xid:gpu=2,code=154,age=0", "fail needs-reset 2"},
                                             {"xid:gpu=2,code=13", "info program-error 2"},
                                             {"xid:gpu=2,code=31,age=0", "info program-error 2"},
                                             {"needs-reset:gpu=2", "fail needs-reset 2"},
                                             {"sram-threshold:gpu=2", "fail memory-ecc 2"},
                                             {"fabric-degraded:gpu=2", "fail fabric-degraded 2"},
                                             {"aer:gpu=2", "fail pcie-errors 2"},
                                             {"nic-down:nic=2", "fail nic-down mlx5_2"},
                                             {"nic-slow:nic=2", "fail nic-slow mlx5_2"},
                                             {"nic-errors:nic=2", "warn nic-errors mlx5_2"}}) {
    EXPECT_EQ(told(listen("--fault " + fault)), findings) << fault;
    if (!every_seed && fault.starts_with("xid") && !fault.ends_with("age=0")) continue;
    EXPECT_EQ(told(watch("--duration 2s --fault " + fault)), findings) << fault;
  }
}

TEST(Listening, OldCountsAndAnUnusedPortAreNoFault) {
  for (const char* machine : {"hgx-h100", "hgx-a100", "hgx-b200"}) {
    const Report report = listen("", machine);
    EXPECT_EQ(told(report), "") << machine;
    EXPECT_EQ(report.verdict, Verdict::pass);
    const auto ports = network_ports(report.machine.nics);
    ASSERT_EQ(ports.size(), 9U);
    EXPECT_THAT(ports[3]->nearest_gpus, Contains(2));
    EXPECT_EQ(report.machine.acs, false);
    EXPECT_THAT(report.machine.unread, testing::Not(Contains(HasSubstr("root"))));
  }
}

TEST(Listening, AnOldFaultWarnsOnceItRecurs) {
  const std::string twice = "--fault xid:gpu=1,code=119,age=5h --fault xid:gpu=1,code=119,age=1d";
  EXPECT_EQ(told(listen(twice)), "info gpu-error 1");
  EXPECT_EQ(told(listen(twice + " --fault xid:gpu=1,code=119,age=2d")), "warn gpu-error 1");
}

TEST(Listening, TheXidOfAGpuThatWasNotAskedAboutIsOnlyMentioned) {
  EXPECT_EQ(listen("--devices 0 --fault xid:gpu=2,code=79").verdict, Verdict::pass);
}

TEST(Listening, ABusyGpuIsHeardAndGivesAWholeVerdict) {
  EXPECT_EQ(listen("--fault busy:gpu=2").verdict, Verdict::pass);
  EXPECT_THAT(
      alarms(simulate("hgx-h100", "--level quick --fault busy:gpu=2 --fault needs-reset:gpu=2")),
      Contains("fail needs-reset 2"));
}

TEST(Listening, AContainerSaysWhatItCouldNotReadAndStillHearsNewXids) {
  const Report report = simulate("a100-container", "--only health --fault xid:gpu=1,code=79");
  EXPECT_EQ(report.verdict, Verdict::pass);
  EXPECT_THAT(report.seen.notes, Contains(HasSubstr("Not read: the kernel log")));
  EXPECT_THAT(run_gpuvet("--simulate a100-container --level quick").out,
              testing::ContainsRegex("Not tested [^.]*the\\s+kernel\\s+log"));
  EXPECT_THAT(listen("").untested, testing::Not(Contains(Untested(Area::kernel_log))));
  EXPECT_EQ(told(simulate("a100-container", "--only health --fault xid:gpu=1,code=48,age=0")),
            "fail memory-ecc 1");
}

TEST(Listening, TheLogIsReadWhenCudaDoesNotStart) {
  const Report report =
      simulate("hgx-h100", "--fault init-error:code=999 --fault xid:gpu=2,code=119");
  EXPECT_THAT(told(report), HasSubstr("fail gpu-error"));
}

TEST(Listening, LinksThatSleepUnderLoadWarn) {
  EXPECT_EQ(told(simulate("hgx-b200", "--level quick --only peer --fault nvlink-asleep:gpu=2")),
            "warn nvlink-slow 2");
}

TEST(Listening, ASavedReportIsJudgedTheSameAgain) {
  const Finished run = run_gpuvet(
      "--json --simulate hgx-h100 --only health,nic --fault nic-slow:nic=1 --fault "
      "xid:gpu=2,code=79,age=3d");
  EXPECT_EQ(told(run_gpuvet("explain --json " + file_holding(run.out)).report()),
            "fail nic-slow mlx5_1; info gpu-lost 2");
}

TEST(Nics, HoweverManyAreDownTheMachineFails) {
  if (!every_seed) GTEST_SKIP() << "other tests run the same code";
  for (const char* machine : {"hgx-h100", "hgx-b200"}) {
    for (int down = 1; down <= 8; ++down)
      EXPECT_EQ(listen(on_every_gpu("nic-down:nic={}", down), machine).verdict, Verdict::fail)
          << down;
  }
}

TEST(Nics, AnyNumberOfSlowOnesFailsBesideOneAtFullRate) {
  for (int slow = 1; slow < 8; ++slow)
    EXPECT_EQ(listen(on_every_gpu("nic-slow:nic={}", slow)).verdict, Verdict::fail) << slow;
}

TEST(Listening, AJobsNumberOfGpusDoesNotExcuseAnIncompleteBoard) {
  const auto in_job = [](const std::string& options) {
    return run_gpuvet(
               "--json --simulate hgx-h100 --only driver --fault absent:gpu=7 --expect-gpus 2 " +
                   options,
               {"CUDA_VISIBLE_DEVICES=0,1"})
        .report()
        .verdict;
  };
  EXPECT_EQ(in_job(""), Verdict::fail);
  EXPECT_EQ(in_job("--expect " + file_holding(R"({"gpu_count": 7})")), Verdict::pass);
  EXPECT_EQ(in_job("--expect " + file_holding(R"({"gpu_count": 8})")), Verdict::fail);
}

TEST(Listening, ABoardWithNvswitchesMustShowEightGpus) {
  if (!every_seed) GTEST_SKIP() << "other tests run the same code";
  for (const char* machine : {"hgx-a100", "hgx-h100", "hgx-b200"}) {
    for (int absent = 1; absent < 8; ++absent) {
      EXPECT_THAT(alarms(listen(on_every_gpu("absent:gpu={}", absent), machine)),
                  Contains("fail gpu-missing "))
          << machine << ' ' << absent;
    }
  }
  EXPECT_EQ(listen("", machine_like("hgx-h100", R"("count": 7)")).verdict, Verdict::fail);
  EXPECT_EQ(listen("--expect-gpus 7 --fault absent:gpu=0").verdict, Verdict::pass);
  EXPECT_EQ(listen("", machine_like("hgx-h100", R"("count": 7, "host": {"kind": "vm"})")).verdict,
            Verdict::pass);
}

TEST(Listening, TheSlowdownTimersAreAskedForByTheNumbersOfEachDriver) {
  for (const char* driver : {"575.57.08", "580.65.06", "580.82.07", "590.44.01"}) {
    const Report report =
        listen("", machine_like("h100-vm", fmt::format(R"("driver": "{}")", driver)));
    EXPECT_EQ(report.machine.gpu(0).state.errors.software_thermal_ns, 4'000'000'000U) << driver;
  }
}

TEST(Nics, EveryFormatNamesThePort) {
  const ScratchFolder folder;
  for (const auto& [file, sign] : Cases{{"n.html", "<span>mlx5_3</span>"},
                                        {"n.md", "nic-slow, mlx5"},
                                        {"n.prom", "nics=\"mlx5_3\""},
                                        {"n.txt", "FAIL  mlx5_3"}}) {
    listen("--fault nic-slow:nic=3 --output " + folder.path(file));
    EXPECT_THAT(contents_of(folder.path(file)), HasSubstr(sign)) << file;
  }
}

TEST(Nics, AreHeldToTheExpectFile) {
  const auto expecting = [](std::string_view file, std::string_view options = "") {
    return listen(fmt::format("--expect {} {}", file_holding(file), options));
  };
  EXPECT_EQ(told(expecting(R"({"nics": 8, "nic_gbps": 400})")), "");
  EXPECT_EQ(told(expecting(R"({"nics": 4})", on_every_gpu("nic-down:nic={}", 4))), "");
  EXPECT_EQ(expecting(R"({"nics": 8})", on_every_gpu("nic-down:nic={}")).verdict, Verdict::fail);
  EXPECT_EQ(expecting(R"({"nic_gbps": 400})", on_every_gpu("nic-slow:nic={}")).verdict,
            Verdict::fail);
  EXPECT_EQ(simulate("h100-vm", "--level quick --expect " + file_holding(R"({"nics": 1})")).verdict,
            Verdict::fail);
}

TEST(Nics, AMachineWithoutAnySkipsTheCheck) {
  const Report report = simulate("h100-vm", "--level quick");
  EXPECT_EQ(report.verdict, Verdict::pass);
  EXPECT_THAT(report.seen.skipped, Contains(testing::Field(&Skip::check, Check::nic)));
}

TEST(Watch, NamesTheGpuThatHoldsAJobBack) {
  for (const auto& [fault, findings] :
       Cases{{"compute-slow:gpu=2,factor=0.9", "warn compute-slow 2"},
             {"compute-slow:gpu=2,factor=0.7", "fail compute-slow 2"},
             {"power-brake:gpu=2", "fail throttled 2"},
             {"overheats:gpu=2,after=5", "warn throttled 2"},
             {"pcie-width:gpu=2,lanes=4", "fail pcie-link-degraded 2"},
             {"pcie-replays:gpu=2", "warn pcie-errors 2"},
             {"nvlink-recoveries:gpu=2", "fail nvlink-errors 2"},
             {"off-bus:gpu=2", "fail gpu-lost 2"},
             {"idle:gpu=2", "info gpu-idle 2"},
             {"no-driver", "fail no-driver "}}) {
    EXPECT_EQ(told(watch("--duration 15s --fault " + fault)), findings) << fault;
  }
}

TEST(Watch, ItsSamplesAreInEveryFormat) {
  const ScratchFolder folder;
  for (const auto& [file, sign] : Cases{{"w.csv", ",98,86,47,1980,"},
                                        {"w.prom", "fact=\"sm-clock\""},
                                        {"w.md", "| 1980 |"},
                                        {"w.html", "Tensor activity"},
                                        {"w.txt", " 1980 "}}) {
    watch("--duration 2s --output " + folder.path(file));
    EXPECT_THAT(contents_of(folder.path(file)), HasSubstr(sign)) << file;
  }
}

TEST(Watch, MakesNoContext) {
  // Making a context on that GPU would block for ever.
  const Report report = watch("--duration 2s --fault stall:gpu=0");
  EXPECT_EQ(report.verdict, Verdict::pass);
  EXPECT_THAT(report.seen.measurements, IsEmpty());
}

TEST(Watch, ATerminalShowsALiveTable) {
  const Invocation invocation{
      words("watch --simulate h100-vm --duration 3s"), {"TERM=xterm"}, "", "gpuvet", true};
  EXPECT_THAT(run_program(invocation).out, HasSubstr("Watching for 2 s"));
  EXPECT_EQ(run_gpuvet("watch --simulate h100-vm --duration 3s", {"TERM=xterm"}).err, "");
}

/// A supervisor waits about once for each sample.
int waits_by(pid_t process) {
  const std::string counts = contents_of(fmt::format("/proc/{}/status", process));
  const std::string_view label = "\nvoluntary_ctxt_switches:";
  return std::stoi(counts.substr(counts.find(label) + label.size()));
}

TEST(Watch, ASignalIsAnOrdinaryEnd) {
  Running running({words("watch --json --simulate h100-vm --duration 300d")});
  for (int tries = 0; tries < 3000 && waits_by(running.pid()) < 300; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  kill(running.pid(), SIGINT);
  const Report report = running.wait().report();
  EXPECT_EQ(report.verdict, Verdict::pass) << report.summary;
  EXPECT_LT(report.request.duration, std::chrono::days(300));
}

TEST(Watch, ItsRecordDoesNotGrowAndKeepsTheOneBadSample) {
  run::WatchRecord record;
  for (int second = 0; second < 5000; ++second) {
    record.add(
        {.log_events = {{.number = 31}},
         .states = {{.moment = Moment::watch,
                     .seconds = Seconds(second),
                     .slowdowns = second == 777 ? slowdown::power_brake : slowdown::power_cap},
                    {.moment = Moment::after, .active_nvlinks = second == 50 ? 17 : 18}}});
  }
  const Observations kept = record.all();
  EXPECT_LE(kept.states.size(), run::WatchRecord::most_samples + 2);
  EXPECT_GE(kept.states.size(), run::WatchRecord::most_samples / 2);
  EXPECT_THAT(kept.states, Contains(testing::Field(&GpuState::slowdowns, slowdown::power_brake)));
  EXPECT_THAT(kept.states, Contains(testing::Field(&GpuState::active_nvlinks, 17)));
  EXPECT_THAT(kept.log_events, ElementsAre(testing::Field(&LogEvent::count, 5000)));
}

}  // namespace
}  // namespace gpuvet::test
