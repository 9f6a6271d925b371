// On NVIDIA's library and the first real GPU.

#include <csignal>
#include <set>

#include "comm/pes/nvshmem/processes.hpp"
#include "live/reports.hpp"
#include "model/values/text.hpp"
#include "pes/meddling.hpp"
#include "support/processes.hpp"

namespace gpuvet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view pes_only = "check --json --devices 0 --only pes";

/// What NVSHMEM and CUDA could leave: files by name, and PEs by their process ID.
std::set<std::string> traces() {
  std::set<std::string> found;
  for (const std::string folder : {"/dev/shm", "/tmp", "/proc"}) {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      const std::string name = entry.path().filename();
      const auto process = parse_number<pid_t>(folder == "/proc" ? name : "");
      const bool pe = process && contents_of(entry.path() / "comm") == "gpuvet-pe\n";
      if ((pe && is_running(*process)) || name.starts_with("mps_shm") ||
          name.starts_with("cuda.shm") || name.starts_with("nvshmem-socket")) {
        found.insert(entry.path());
      }
    }
  }
  return found;
}

class GpuPes : public testing::Test {
 protected:
  void SetUp() override {
    if (real_gpu_count() == 0) GTEST_SKIP() << "no GPU";
    static const Report hello = run_gpuvet("hello pes --json --devices 0").report();
    if (!hello.seen.skipped.empty()) GTEST_SKIP() << hello.seen.skipped[0].reason;
    machine = hello.machine;
    before = traces();
  }

  void TearDown() override {
    if (!IsSkipped()) {
      EXPECT_EQ(traces(), before);
    }
  }

  /// PE 1 of 2, as soon as it has entered NVSHMEM's start-up.
  static std::vector<pid_t> await_pes(const Running& run) {
    std::vector<pid_t> processes;
    EXPECT_TRUE(eventually([&] {
      processes = descendants(run.pid(), "/gpuvet-pe 1 2 ");
      return !processes.empty() &&
             contains(contents_of(fmt::format("/proc/{}/maps", processes[0])), "bootstrap_uid");
    }));
    return processes;
  }

  Machine machine;
  std::set<std::string> before;
};

TEST_F(GpuPes, OneTwoFourAndEightPass) {
  for (const int count : {1, 2, 4, 8}) {
    const Report report = run_gpuvet(fmt::format("{} --pes {}", pes_only, count)).report();
    EXPECT_EQ(report.verdict, Verdict::pass) << count << " PEs: " << report.summary;
    EXPECT_EQ(report.seen.measurements.size(), count == 1 ? 8U : 10U);
    for (const Measurement& each : measured(report, Metric::put)) EXPECT_EQ(each.wire, Wire::local);
  }
}

TEST_F(GpuPes, EachPlantedFaultIsCaughtByItsOwnTest) {
  for (const auto& [kind, words] : {std::pair("add-lost", "atomic add"),
                                    {"fetch-add-lost", "atomic fetch-add"},
                                    {"compare-swap-lost", "compare-and-swap"},
                                    {"signal-early", "signal seen before its data"},
                                    {"ping-stale", "there and back"},
                                    {"all-to-all-lost", "all to all"}}) {
    const Report report = run_sabotaged(kind, pes_only).report();
    ASSERT_THAT(alarms(report), ElementsAre("fail pe-data-corrupt 0")) << kind;
    EXPECT_THAT(report.findings[0].pes, ElementsAre(1)) << kind;
    EXPECT_THAT(report.findings[0].evidence, testing::HasSubstr(words));
  }
}

TEST_F(GpuPes, TheTablesCheckEveryByteAtEachScope) {
  const std::string_view tables = "bandwidth --json --devices 0 --path nvshmem --sizes 4,3000,1M";
  const Report report = run_gpuvet(tables).report();
  EXPECT_EQ(report.verdict, Verdict::pass) << report.summary;
  EXPECT_EQ(report.seen.measurements.size(), 3 * 16 + 2 * 8U);
  EXPECT_THAT(alarms(run_sabotaged("scope-short", tables).report()),
              ElementsAre("fail pe-data-corrupt 0"));
}

TEST_F(GpuPes, APlantedByteIsBlamedOnItsPair) {
  const driver::Platform platform = driver::real_platform();
  const Observations seen =
      pes::PeCheck(*platform.host, meddled(pes::nvshmem_teams(), plant_wrong_byte(1, 2, false)),
                   machine, {.pes = 4}, {0}, {})
          .run();
  ASSERT_EQ(seen.defects.size(), 1U);
  EXPECT_THAT(seen.defects[0].pes, ElementsAre(1, 2));
  EXPECT_EQ(seen.defects[0].bad_words, 1U);
  EXPECT_THAT(seen.failures, IsEmpty());
}

TEST_F(GpuPes, AKilledPeIsNamed) {
  Running run({words(pes_only)});
  for (const pid_t pe : await_pes(run)) kill(pe, SIGKILL);
  const Report report = run.wait().report();
  ASSERT_THAT(alarms(report), ElementsAre(testing::EndsWith(" pe-failed 0")));
  EXPECT_EQ(report.verdict, Verdict::incomplete);
  EXPECT_THAT(report.findings[0].pes, ElementsAre(1));
}

TEST_F(GpuPes, OneThatStandsStillAtTheStartIsStartedAgain) {
  Running run({words(fmt::format("{} --step-timeout 1s", pes_only))});
  for (const pid_t pe : await_pes(run)) kill(pe, SIGSTOP);
  const Report report = run.wait().report();
  EXPECT_EQ(report.verdict, Verdict::pass) << report.summary;
  EXPECT_THAT(report.seen.notes, testing::Contains(testing::HasSubstr("slow to start")));
}

TEST_F(GpuPes, EndWhenGpuvetIsKilled) {
  Running run({words(pes_only)});
  await_pes(run);
  kill(run.pid(), SIGKILL);
  EXPECT_EQ(run.wait().status, 128 + SIGKILL);
  EXPECT_TRUE(eventually([&] { return traces() == before; }));
}

TEST_F(GpuPes, AreGoneBeforeGpuvetEndsWhenTheirWorkerIsKilled) {
  Running run({words(pes_only)});
  const std::vector<pid_t> processes = await_pes(run);
  ASSERT_EQ(processes.size(), 1U);
  const pid_t worker = parent_of(processes[0]);
  ASSERT_EQ(parent_of(worker), run.pid());
  kill(worker, SIGKILL);
  for (const Finding& finding : run.wait().report().findings)
    EXPECT_NE(name_of(finding.code), "pe-failed");
  EXPECT_EQ(kill(processes[0], 0), -1);
}

TEST_F(GpuPes, AHeapThatIsTooSmallIsAFinding) {
  const Report report =
      run_gpuvet(pes_only, {"NVSHMEM_DISABLE_CUDA_VMM=1", "NVSHMEM_SYMMETRIC_SIZE=1M"}).report();
  ASSERT_EQ(report.findings.size(), 1U);
  EXPECT_THAT(report.findings[0].cause, HasSubstr("symmetric heap"));
}

TEST_F(GpuPes, TwoRunsAtOnceDoNotCollide) {
  const Invocation hello{words("hello pes --devices 0")};
  Running one(hello);
  Running other(hello);
  for (Running* run : {&one, &other}) {
    EXPECT_THAT(run->wait().out, HasSubstr("Total PEs: 2, Errors: 0"));
  }
}

TEST_F(GpuPes, TwentyRunsLeaveNothingBehind) {
  for (int run = 0; run < 20; ++run) {
    const Report report = run_gpuvet(pes_only).report();
    EXPECT_EQ(report.verdict, Verdict::pass) << report.summary;
    EXPECT_EQ(traces(), before);
  }
}

}  // namespace
}  // namespace gpuvet::test
