// The whole check, on simulated machines.

#include "live/reports.hpp"

namespace gpuvet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Report nccl_on(std::string_view machine, std::string_view options = "",
               std::vector<std::string> environment = {}) {
  return run_gpuvet(fmt::format("check --json --only nccl --simulate {} {}", machine, options),
                    std::move(environment))
      .report();
}

TEST(Nccl, PassesEveryCollectiveOnEachWiring) {
  for (const char* const machine :
       {"hgx-h100", "hgx-b200", "dgx1-v100", "a100-pcie-bridged", "rtx4090-pair"}) {
    const Report report = nccl_on(machine);
    EXPECT_EQ(report.verdict, Verdict::pass) << machine << ": " << report.summary;
    for (const Metric metric : {Metric::allreduce, Metric::allgather, Metric::reducescatter})
      EXPECT_EQ(measured(report, metric).at(0).status, Status::pass) << machine;
    EXPECT_TRUE(measured(report, Metric::alltoall).at(0).verified);
    EXPECT_GT(measured(report, Metric::allreduce_latency).at(0).value, 1);
  }
}

TEST(Nccl, SaysWhatItChoseAndTheCountersAgree) {
  const Measurement figure = measured(nccl_on("hgx-h100"), Metric::allreduce).at(0);
  EXPECT_EQ(figure.algorithm, "nvls");
  EXPECT_EQ(figure.ranks, 8);
  EXPECT_EQ(std::pair(figure.wire, figure.wire_basis),
            std::pair(Wire::nvlink, WireBasis::counters));
}

TEST(Nccl, AnyNumberOfRanksGetsRightResults) {
  for (const int ranks : {2, 3, 5, 7, 11}) {
    const Report report = nccl_on("hgx-h100", fmt::format("--ranks {}", ranks));
    EXPECT_EQ(report.verdict, Verdict::pass) << ranks << ": " << report.summary;
    EXPECT_EQ(measured(report, Metric::reducescatter).at(0).ranks, ranks);
  }
}

TEST(Nccl, RanksShareALoneGpuOnlyWhenAskedAndTheirSpeedIsNotJudged) {
  EXPECT_THAT(simulate("h100-vm").seen.nccl, IsEmpty());
  const Report report = nccl_on("h100-vm");
  EXPECT_EQ(report.verdict, Verdict::pass);
  EXPECT_EQ(report.seen.nccl.at(0).routes.at(0).transport, NcclTransport::p2p);
  EXPECT_TRUE(nccl_on("rtx4090-pair", "--ranks 3").seen.nccl.at(0).by_sockets);
  EXPECT_THAT(report.seen.measurements,
              testing::Each(testing::Field(&Measurement::status, Status::info)));
}

TEST(Nccl, BrokenNvlsIsFoundByRunningAgainWithoutIt) {
  const Report report = simulate("hgx-h100", "--fault nvls-broken");
  ASSERT_THAT(alarms(report), ElementsAre("fail nvls-broken "));
  EXPECT_THAT(report.findings[0].fix, HasSubstr("nvidia-smi -r"));
  EXPECT_EQ(measured(report, Metric::allreduce).at(0).algorithm, "ring");
}

TEST(Nccl, AHangIsPutDownToNvlsOnlyWhenItComesAgain) {
  const Report hangs = nccl_on("hgx-h100", "--fault nvls-hang");
  ASSERT_THAT(alarms(hangs), ElementsAre("fail nvls-broken "));
  EXPECT_THAT(hangs.findings[0].evidence, HasSubstr("twice"));

  const Report slow = nccl_on("hgx-h100", "--fault nccl-slow-start");
  EXPECT_EQ(slow.verdict, Verdict::pass);
  EXPECT_THAT(slow.seen.notes, testing::Contains(HasSubstr("slow to start")));
  EXPECT_EQ(measured(slow, Metric::allreduce).at(0).algorithm, "nvls");
}

TEST(Nccl, PesThatAreSlowToStartGetASecondTry) {
  const Report report = simulate("h100-vm", "--only pes --fault pe-slow-start");
  EXPECT_EQ(report.verdict, Verdict::pass);
  EXPECT_THAT(report.seen.notes, testing::Contains(HasSubstr("slow to start")));
}

TEST(Nccl, RunsOnAllGpusThoughAPeHasCrashed) {
  const Report report = simulate("rtx6000ada-pair", "--only pes,nccl --fault pe-crash:pe=1");
  EXPECT_THAT(alarms(report), ElementsAre("fail pe-failed 1"));
  EXPECT_THAT(measured(report, Metric::allreduce).at(0).gpus, ElementsAre(0, 1));
}

TEST(Nccl, GeForceCardsInDockerHaveTheirDataCheckedAndAreToldWhatAJobNeeds) {
  for (const auto& [count, size] : {std::pair(2, "1g"), std::pair(8, "2g")}) {
    const Report report = nccl_on(
        machine_like("rtx4090-pair", fmt::format(R"("count": {})", count)), "--fault shm-small");
    EXPECT_EQ(report.verdict, Verdict::warn) << report.summary;
    ASSERT_THAT(alarms(report), ElementsAre("warn host-shm-small "));
    EXPECT_THAT(report.findings[0].fix, HasSubstr(fmt::format("--shm-size={} ", size)));
    const Measurement figure = measured(report, Metric::allreduce).at(0);
    EXPECT_EQ(std::pair(figure.verified, figure.status), std::pair(true, Status::info));
  }
  EXPECT_THAT(alarms(nccl_on("rtx4090-pair", "--fault shm-small --fault nccl-wrong:gpu=1")),
              testing::Contains("fail nccl-data-corrupt 1"));
  EXPECT_THAT(alarms(nccl_on("hgx-h100", "--fault shm-small")), IsEmpty());
}

TEST(Nccl, SharedMemoryThatRunsOutAllTheSameIsNoFailure) {
  const Report report =
      run_gpuvet("check --json --simulate hgx-h100 --devices 0-3 --fault shm-small",
                 {"NCCL_P2P_DISABLE=1"})
          .report();
  EXPECT_EQ(report.verdict, Verdict::warn) << report.summary;
  EXPECT_THAT(alarms(report), testing::Contains("warn host-shm-small "));
}

TEST(Nccl, TheCrashOfOldReleasesInDockerIsAvoidedAndMentioned) {
  const Report report = nccl_on("rtx4090-pair", "--fault nccl-cumem-crash");
  EXPECT_EQ(report.verdict, Verdict::pass) << report.summary;
  EXPECT_THAT(report.seen.notes, testing::Contains(HasSubstr("NCCL_CUMEM_HOST_ENABLE=0")));
}

TEST(Nccl, ADetourThroughHostMemoryIsOneFinding) {
  const Report report = simulate("hgx-h100", "--fault nccl-detour");
  EXPECT_THAT(alarms(report), ElementsAre("warn nccl-wrong-transport 0,1,2,3,4,5,6,7"));
  EXPECT_EQ(measured(report, Metric::allreduce).at(0).wire, Wire::pcie);
}

TEST(Nccl, TheCountersShowADetourThatTheLogDoesNot) {
  const Report report = nccl_on("hgx-h100", on_every_gpu("peer-staged:gpu={}"));
  ASSERT_THAT(alarms(report), ElementsAre("fail nccl-wrong-transport 0,1,2,3,4,5,6,7"));
  EXPECT_THAT(report.findings[0].evidence, HasSubstr("byte counters"));
}

TEST(Nccl, AWrongOrSilentRankIsNamedAndTheOtherChecksStand) {
  for (const auto& [fault, alarm] : {std::pair("nccl-wrong", "fail nccl-data-corrupt 2"),
                                     std::pair("nccl-hang", "fail nccl-failed 2")}) {
    const Report report = simulate("hgx-h100", fmt::format("--fault {}:gpu=2", fault));
    ASSERT_THAT(alarms(report), ElementsAre(alarm));
    EXPECT_THAT(report.findings[0].ranks, ElementsAre(2));
    EXPECT_EQ(measured(report, Metric::memory_sweep).size(), 8U);
    EXPECT_THAT(report.seen.skipped, IsEmpty());
  }
}

TEST(Nccl, ACheckingKernelThatNeverRanCannotPass) {
  const Report report =
      run_sabotaged("no-verify-sums", "check --json --only nccl --simulate rtx4090-pair").report();
  EXPECT_THAT(alarms(report), ElementsAre("fail nccl-data-corrupt 0,1"));
}

TEST(Nccl, ASettingIsNamedOnlyWhenItCostsSpeed) {
  if (!every_seed) GTEST_SKIP() << "other tests run the same code";
  for (const std::string setting :
       {"NCCL_NVLS_ENABLE=0", "NCCL_ALGO=Ring", "NCCL_MAX_NCHANNELS=4"}) {
    const Report report = nccl_on("hgx-h100", "", {setting});
    ASSERT_THAT(alarms(report), ElementsAre("warn nccl-setting ")) << setting;
    EXPECT_THAT(report.findings[0].cause,
                testing::StartsWith(setting.substr(0, setting.find('='))));
    EXPECT_THAT(alarms(nccl_on("rtx4090-pair", "", {setting})), IsEmpty()) << setting;
  }
  EXPECT_THAT(alarms(nccl_on("hgx-h100", "", {"NCCL_P2P_DISABLE=1"})),
              ElementsAre("warn peer-disabled "));
  EXPECT_THAT(alarms(nccl_on("hgx-h100", "", {"NCCL_IB_DISABLE=1"})), IsEmpty());
}

TEST(Nccl, ANodeUsesItsOwnAdaptersOnlyWhenAsked) {
  EXPECT_THAT(nccl_on("hgx-h100").seen.nccl.at(0).adapters, IsEmpty());
  EXPECT_EQ(nccl_on("hgx-h100", "--across").verdict, Verdict::pass);
  const Report slow = nccl_on("hgx-h100", "--across --fault net-slow:nic=3,factor=0.3");
  ASSERT_THAT(alarms(slow), ElementsAre("warn network-slow 2,3"));
  EXPECT_THAT(slow.findings[0].nics, ElementsAre("mlx5_2", "mlx5_3"));
  EXPECT_THAT(alarms(nccl_on("hgx-h100", "--across --fault net-sockets")),
              ElementsAre("warn nccl-wrong-transport "));
  EXPECT_THAT(alarms(nccl_on("hgx-h100", "--across --fault net-no-gpudirect")),
              ElementsAre("warn no-gpudirect "));
  EXPECT_EQ(nccl_on("hgx-h800", "--across").verdict, Verdict::incomplete);
}

TEST(Nccl, BandwidthGivesEveryCollectiveAtEachSize) {
  const Finished run = run_gpuvet("bandwidth --simulate hgx-h100 --path nccl --sizes 1M,256M");
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out,
              testing::ContainsRegex("size +all-reduce +all-gather +reduce-scatter +all-to-all"));
  EXPECT_THAT(run.out,
              testing::ContainsRegex("\n +1 MiB( +[0-9.]+){4} .*\n +256 MiB +4[0-9][0-9] "));
  EXPECT_THAT(run_gpuvet("bandwidth --simulate hgx-h100 --path nccl,host").err,
              HasSubstr("no other path"));
}

TEST(Nccl, RedactionTakesOutPathsAndAddresses) {
  const Report report =
      nccl_on("rtx4090-pair", "--redact", {"NCCL_TOPO_FILE=/home/ann/topo.xml", "NCCL_ALGO=Ring"});
  EXPECT_THAT(report.seen.nccl.at(0).settings.at("NCCL_TOPO_FILE"), testing::Not(HasSubstr("ann")));
  EXPECT_EQ(report.seen.nccl.at(0).settings.at("NCCL_ALGO"), "Ring");
}

}  // namespace
}  // namespace gpuvet::test
