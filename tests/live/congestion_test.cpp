// Peer copies with all links loaded, and host copies of pageable memory.

#include "judge/judge.hpp"
#include "live/reports.hpp"

namespace gpuvet::test {
namespace {

using testing::ElementsAre;

std::vector<Measurement> loads_of(const Report& report) {
  std::vector<Measurement> loads = report.seen.measurements;
  std::erase_if(loads,
                [](const Measurement& each) { return each.metric != Metric::peer_together; });
  return loads;
}

TEST(Congestion, SwitchesThatCollapseUnderLoadAreFoundThoughEachPairIsSound) {
  const std::vector<Measurement> sound = loads_of(simulate("hgx-h100", "--only peer"));
  EXPECT_EQ(sound.size(), 8 + 2U);
  EXPECT_THAT(sound, testing::Each(testing::Field(&Measurement::status, Status::pass)));
  for (const auto& [factor, severity] : {std::pair(0.3, "fail"), {0.55, "warn"}}) {
    EXPECT_THAT(
        alarms(simulate("hgx-h100",
                        fmt::format("--only peer --fault peer-congested:factor={}", factor))),
        ElementsAre(fmt::format("{} peer-congested 0,1,2,3,4,5,6,7", severity)));
  }
}

TEST(Congestion, OneSlowPairDoesNotHideIt) {
  EXPECT_THAT(alarms(simulate("hgx-h100",
                              "--only peer --fault peer-congested:factor=0.3 --fault "
                              "peer-slow:from=1,to=2,factor=0.8")),
              testing::Contains(testing::StartsWith("fail peer-congested")));
}

TEST(Congestion, AnOddNumberOfGpusStaysWithinTheLimitOnPeers) {
  if (!every_seed) GTEST_SKIP() << "eight GPUs run the same code";
  EXPECT_EQ(simulate(machine_like("rtx6000ada-pair", R"("count": 17)"), "--only peer").verdict,
            Verdict::pass);
}

TEST(Congestion, OnPcieSharedUplinksAreNoFaultAndOnlyLikePairsAreCompared) {
  Report report =
      simulate(machine_like("rtx6000ada-pair",
                            R"("count": 8, "pcie": {"layout": "switches", "gpus_per_switch": 4})"),
               "--only peer");
  EXPECT_THAT(alarms(report), testing::IsEmpty());
  Measurement& one =
      *std::ranges::find(report.seen.measurements, Metric::peer_together, &Measurement::metric);
  ASSERT_LT(one.value, measured(report, Metric::peer, Engine::copy).at(0).value / 2);
  Report slow_alone = report;
  for (Measurement& each : slow_alone.seen.measurements) {
    if (each.metric == Metric::peer && each.gpus == one.gpus) each.high = each.value = one.value;
  }
  EXPECT_THAT(alarms(judge::assess(slow_alone)),
              testing::Not(testing::Contains(testing::HasSubstr("congested"))));
  one.high = one.value *= 0.3;
  EXPECT_THAT(alarms(judge::assess(report)), ElementsAre("warn peer-congested 0,4"));
}

TEST(Pageable, StandsBesidePinnedMemoryAndIsNeverAFault) {
  const std::string line = "bandwidth --simulate h100-vm --path host --pageable --sizes 64M";
  const Report report = run_gpuvet(line + " --json").report();
  EXPECT_EQ(report.verdict, Verdict::pass) << report.summary;
  for (const Metric metric : {Metric::host_to_gpu, Metric::gpu_to_host}) {
    const std::vector<Measurement> both = measured(report, metric);
    ASSERT_EQ(both.size(), 2U);
    EXPECT_EQ(std::tuple(both[1].pageable, both[1].verified, both[1].status),
              std::tuple(true, true, Status::info));
    EXPECT_LT(both[1].value, both[0].value);
  }
  EXPECT_THAT(run_gpuvet(line).out, testing::ContainsRegex("size( +pinned +pageable){2}"));
  EXPECT_EQ(run_gpuvet("bandwidth --simulate h100-vm --path local --pageable").status, 2);
}

}  // namespace
}  // namespace gpuvet::test
