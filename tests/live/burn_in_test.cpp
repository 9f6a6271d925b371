#include "live/reports.hpp"

namespace gpuvet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Finished burn(std::string_view options) {
  return run_gpuvet(
      fmt::format("--simulate rtx6000ada-pair --level deep --duration 6s {}", options));
}

TEST(BurnIn, CatchesACardThatSlowsOnlyOnceItIsWarm) {
  EXPECT_EQ(simulate("rtx6000ada-pair", "--fault overheats:gpu=1,after=2").verdict, Verdict::pass);
  const Report report = burn("--json --fault overheats:gpu=1,after=2").report();
  EXPECT_THAT(alarms(report), ElementsAre("fail slows-when-warm 1"));
  EXPECT_EQ(report.findings.at(0).confidence, Confidence::confirmed);
  EXPECT_THAT(report.findings.at(0).evidence, HasSubstr("89 C"));
}

TEST(BurnIn, CatchesACardThatIsSlowerThanItsSiblingFromTheStart) {
  EXPECT_THAT(alarms(burn("--json --fault overheats:gpu=0,after=0").report()),
              ElementsAre("fail throttled 0"));
}

TEST(BurnIn, CatchesOneWrongProductInMillions) {
  EXPECT_EQ(simulate("rtx6000ada-pair", "--fault flaky-sum:gpu=1,every=50").verdict, Verdict::pass);
  const Report report = burn("--json --fault flaky-sum:gpu=1,every=50").report();
  EXPECT_THAT(alarms(report), ElementsAre("fail compute-wrong 1"));
  EXPECT_THAT(report.findings.at(0).evidence,
              testing::ContainsRegex("in cycle 2, .* of SM [0-9]+ .* recurred in [01] of 8"));
}

TEST(BurnIn, AloneFindsBadMemoryAndBadLinks) {
  for (const auto& [fault, alarm] :
       {std::pair("stuck-bit:gpu=1", "fail memory-corrupt 1"),
        std::pair("aliased:gpu=1", "fail memory-corrupt 1"),
        std::pair("peer-flip:from=1,to=0", "fail peer-data-corrupt 1,0")}) {
    EXPECT_THAT(alarms(burn(fmt::format("--json --only burn-in --fault {}", fault)).report()),
                ElementsAre(alarm));
  }
}

TEST(BurnIn, AddsNoSecondFindingForAFaultThatIsAlreadyFound) {
  if (!every_seed) GTEST_SKIP() << "other tests run the same code";
  for (const char* fault :
       {"power-brake:gpu=1", "peer-hang:from=0,to=1", "off-bus:gpu=0", "busy:gpu=0"}) {
    EXPECT_EQ(alarms(burn(fmt::format("--json --fault {}", fault)).report()).size(), 1U) << fault;
  }
}

TEST(BurnIn, ShowsEachCycleWithTheGrowthOfErrors) {
  const Finished run = burn("--verbose --only burn-in --fault pcie-replays:gpu=0");
  EXPECT_THAT(run.out, testing::ContainsRegex("burn-in \\[simulated\\] +GPU +1 +2 +3\n"));
  EXPECT_THAT(run.out,
              testing::ContainsRegex("errors so far +0( +[1-9][0-9]*){3}\n +1 +0 +0 +0\n"));
  EXPECT_THAT(run.out, HasSubstr("% of its limit"));
}

}  // namespace
}  // namespace gpuvet::test
