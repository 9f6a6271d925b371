// What only real hardware can show.

#include <csignal>
#include <thread>

#include "live/reports.hpp"
#include "model/topology.hpp"

namespace gpuvet::test {
namespace {

using testing::Contains;
using testing::IsEmpty;

TEST(GpuInUse, IsReportedAsBusyAndNotFilled) {
  if (real_gpu_count() == 0) GTEST_SKIP() << "there is no GPU";
  const Running hog({.program = "gpuvet-hog"});
  for (int tries = 0; tries < 300 && hog.out_so_far().empty(); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  ASSERT_EQ(hog.out_so_far(), "holding\n");
  const Report report = run_gpuvet("check --json --devices 0").report();
  EXPECT_THAT(alarms(report), testing::ElementsAre("warn gpu-busy 0"));
  EXPECT_EQ(report.verdict, Verdict::incomplete);
  EXPECT_THAT(measured(report, Metric::memory_sweep), IsEmpty());
  EXPECT_LE(measured(report, Metric::vecadd).at(0).status, Status::info);
}

TEST(GpuWatch, HearsAnotherProgramsXidAndStillPasses) {
  if (real_gpu_count() == 0) GTEST_SKIP() << "there is no GPU";
  Running watching({words("watch --json --duration 2m")});
  std::this_thread::sleep_for(std::chrono::seconds(2));
  const Finished culprit =
      run_program({{"--gtest_filter=real_gpu/*AnIllegalAddressIsSticky*"}, {}, "", "gpuvet-tests"});
  EXPECT_EQ(culprit.status, 0);
  kill(watching.pid(), SIGINT);
  const Report report = watching.wait().report();
  EXPECT_EQ(report.verdict, Verdict::pass) << report.summary;
  if (std::ranges::any_of(report.machine.unread,
                          [](const std::string& what) { return what.starts_with("Xid"); }))
    GTEST_SKIP() << "NVML offers no Xid events here";
  const auto new_mistake = [](const LogEvent& event) {
    return event.during_run && event.code == Code::program_error;
  };
  EXPECT_TRUE(std::ranges::any_of(report.seen.log_events, new_mistake));
}

TEST(GpuHidden, GivesAFindingWithAFix) {
  // With no driver at all, the finding is that.
  const Finished run = run_gpuvet("check --json", {"CUDA_VISIBLE_DEVICES="});
  const Report report = run.report();
  EXPECT_EQ(run.status, 1);
  EXPECT_FALSE(report.simulated);
  EXPECT_THAT(name_of(report.findings.at(0).code), testing::AnyOf("no-gpu", "no-driver"));
  EXPECT_NE(report.findings.at(0).fix, "");
}

class GpuPair : public testing::Test {
 protected:
  void SetUp() override {
    if (real_gpu_count() < 2) GTEST_SKIP() << "it takes two GPUs";
  }
  static Route route() { return route_between(run_gpuvet("topo --json").report().machine, 0, 1); }
};

TEST_F(GpuPair, MovesDataWholeInEveryVariant) {
  const Report report = run_gpuvet("check --json --only peer --level deep --devices 0,1").report();
  EXPECT_THAT(report.seen.defects, IsEmpty());
  EXPECT_THAT(report.seen.failures, IsEmpty());
  EXPECT_EQ(measured(report, Metric::staged).size(), 4U);
  EXPECT_EQ(measured(report, Metric::peer).size(), route().peer_access == true ? 8U : 0U);
}

TEST_F(GpuPair, TakesTheWireThatTheTopologyShows) {
  if (route().peer_access != true) GTEST_SKIP() << "the GPUs have no peer access";
  const Report report = run_gpuvet("bandwidth --json --sizes 256M").report();
  EXPECT_EQ(measured(report, Metric::peer).at(0).wire,
            route().nvlinks > 0 ? Wire::nvlink : Wire::pcie);
  EXPECT_NE(measured(report, Metric::staged).at(0).wire, Wire::nvlink);
}

TEST_F(GpuPair, ShowsACopyThatWasSilentlyStaged) {
  if (route().nvlinks == 0) GTEST_SKIP() << "the GPUs have no NVLink";
  const Finished run = run_sabotaged("no-peer-enable", "bandwidth --json --sizes 1G --path nvlink");
  EXPECT_THAT(alarms(run.report()), Contains(testing::HasSubstr("peer-wrong-wire")));
}

TEST_F(GpuPair, LoadsAllHostLinksAtOnce) {
  const Report report = run_gpuvet("check --json --only host-link").report();
  const auto& all = report.seen.measurements;
  EXPECT_EQ(
      std::count_if(all.begin(), all.end(), [](const auto& each) { return each.all_at_once; }),
      2 * real_gpu_count());
}

}  // namespace
}  // namespace gpuvet::test
