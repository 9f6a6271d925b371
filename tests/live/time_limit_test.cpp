// Under a time limit, a wedged GPU must fail, and a driver that is only slow must not.

#include "live/reports.hpp"

namespace gpuvet::test {
namespace {

TEST(AWedgedGpu, IsNamedBeforeTheTimeLimit) {
  // The usual wait for a driver call is six times the step's, and so twice this limit.
  const Report report = simulate(
      "a100-pcie-bridged", "--level quick --step-timeout 2 --time-limit 6 --fault stall:gpu=2");
  EXPECT_THAT(alarms(report), testing::ElementsAre("fail hang 2"));
}

TEST(ASlowStart, IsNoFault) {
  const std::string options =
      "--json --simulate h100-vm --only launch --step-timeout 1 --time-limit ";
  EXPECT_EQ(run_sabotaged("slow-start", options + "2").report().verdict, Verdict::incomplete);
  EXPECT_EQ(run_sabotaged("slow-start", options + "6").report().verdict, Verdict::pass);
}

TEST(AContextThatIsSlowOnce, IsNoFault) {
  const ScratchFolder folder;
  const Finished run = run_sabotaged(
      "slow-context", "--json --simulate h100-vm --only launch --step-timeout 1 --time-limit 6",
      {"GPUVET_SABOTAGE_MARK=" + folder.path("mark")});
  EXPECT_EQ(run.report().verdict, Verdict::incomplete);
  EXPECT_TRUE(run.report().seen.failures.at(0).hurried);
}

TEST(ASlowExit, IsNoFault) {
  const Report report =
      run_sabotaged("slow-exit", "--json --simulate h100-vm --only launch --step-timeout 1")
          .report();
  EXPECT_EQ(report.verdict, Verdict::pass);
  EXPECT_THAT(report.seen.notes, testing::IsEmpty());
}

}  // namespace
}  // namespace gpuvet::test
