// What must hold for one GPU, simulated or real.

#include <csignal>

#include "live/reports.hpp"

namespace gpuvet::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class OneGpu : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (GetParam() && real_gpu_count() == 0) GTEST_SKIP() << "there is no GPU";
  }

  static std::string line(std::string_view command, std::string_view devices = "0") {
    return fmt::format("{} --devices {}{}", command, devices,
                       GetParam() ? "" : " --simulate h100-vm");
  }
  static Report check(const std::string& sabotage, std::string_view options,
                      std::vector<std::string> environment = {}) {
    return run_sabotaged(sabotage, line(fmt::format("check --json {}", options)),
                         std::move(environment))
        .report();
  }
};

TEST_P(OneGpu, IsCheckedWithNoWrongResult) {
  const Report report = run_gpuvet(line("check --json")).report();
  EXPECT_LE(report.verdict, Verdict::warn) << report.summary;
  EXPECT_THAT(report.seen.failures, IsEmpty());
  EXPECT_GE(measured(report, Metric::memory_sweep).at(0).coverage, 0.95);
  EXPECT_EQ(measured(report, Metric::host_duplex).size(), 2U);
  EXPECT_EQ(report.simulated, !GetParam());
}

TEST_P(OneGpu, AFlippedBitIsCaughtAndPlaced) {
  const Report report = check("flipped-bit", "--only memory");
  EXPECT_THAT(alarms(report), ElementsAre("fail memory-corrupt 0"));
  const Defect& defect = report.seen.defects.at(0);
  EXPECT_EQ(defect.bad_words, 1U);
  EXPECT_EQ(defect.first.at(0).offset, kib(4));
  EXPECT_EQ(defect.first.at(0).bits, 0x10U);
}

TEST_P(OneGpu, AShiftedBlockIsCaughtInEveryWord) {
  const Report report = check("shifted-block", "--only memory");
  EXPECT_THAT(alarms(report), ElementsAre("fail memory-corrupt 0"));
  const Defect& defect = report.seen.defects.at(0);
  EXPECT_EQ(defect.bad_words, 256U);
  ASSERT_EQ(defect.first.size(), 8U);
  for (std::size_t i = 0; i < 8; ++i) EXPECT_EQ(defect.first[i].offset, kib(4) + Bytes{4 * i});
}

TEST_P(OneGpu, StaleDataIsCaughtInEveryWord) {
  const Report report = check("stale", "--only memory");
  EXPECT_THAT(alarms(report), ElementsAre("fail memory-corrupt 0"));
  EXPECT_EQ(report.seen.defects.at(0).bad_words, report.seen.defects.at(0).words);
  EXPECT_THAT(measured(report, Metric::memory_copy), IsEmpty());
}

TEST_P(OneGpu, ACopyThatStopsOneWordShortIsCaught) {
  const Report report = check("short-upload", "--only host-link");
  EXPECT_THAT(alarms(report), Contains("fail host-data-corrupt 0"));
  EXPECT_EQ(report.seen.defects.at(0).bad_words, 1U);
}

TEST_P(OneGpu, ACheckThatNeverRanDoesNotPass) {
  const Report report = check("no-verify", "--only memory");
  EXPECT_EQ(report.verdict, Verdict::fail);
  EXPECT_THAT(report.seen.measurements, IsEmpty());
}

TEST_P(OneGpu, WrongLaunchesAreCaught) {
  EXPECT_THAT(check("lost-block", "--only launch").seen.defects.at(0).detail,
              HasSubstr("of block (6, 0, 0) reported 0 times"));
  EXPECT_THAT(check("idle-sms", "--only launch").seen.defects.at(0).detail, HasSubstr("SMs ran"));
}

TEST_P(OneGpu, AnIllegalAddressIsSurvived) {
  const Report report = check("illegal-address", "--only vecadd,memory");
  EXPECT_EQ(report.seen.failures.at(0).code, 700);
  EXPECT_EQ(report.seen.failures.at(0).step, "adding short vectors");
  EXPECT_GE(report.verdict, Verdict::incomplete);
}

TEST_P(OneGpu, AKilledWorkerIsReplacedAndBlamesNoHardware) {
  const ScratchFolder folder;
  const Report report =
      check("killed", "--only vecadd,memory", {"GPUVET_SABOTAGE_MARK=" + folder.path("mark")});
  EXPECT_EQ(report.seen.failures.at(0).code, SIGKILL);
  EXPECT_EQ(report.verdict, Verdict::incomplete);
  EXPECT_EQ(measured(report, Metric::memory_sweep).size(), 1U);
}

TEST_P(OneGpu, AMistakeOfGpuvetsOwnBlamesNoHardware) {
  const Report report = check("throws", "--only vecadd");
  EXPECT_EQ(name_of(report.findings.at(0).code), "internal-error");
  EXPECT_EQ(report.verdict, Verdict::incomplete);
}

TEST_P(OneGpu, TheBurnInGetsEveryProductAndPatternRight) {
  const Report report = check("", "--level deep --only burn-in --duration 1s");
  EXPECT_THAT(report.seen.defects, IsEmpty());
  EXPECT_THAT(report.seen.failures, IsEmpty());
  EXPECT_EQ(measured(report, Metric::pattern_march).size(), 3U);
  EXPECT_EQ(measured(report, Metric::matmul).size(),
            report.machine.gpu(0).compute_capability >= 70 ? 3U : 0U);
}

TEST_P(OneGpu, ABitThatFlipsBetweenTwoMarchesIsCaughtAndPlaced) {
  const Report report =
      check("flipped-between-marches", "--level deep --only burn-in --duration 0.1s");
  EXPECT_THAT(alarms(report), Contains("fail memory-corrupt 0"));
  EXPECT_EQ(report.seen.defects.at(0).bad_words, 1U);
  EXPECT_EQ(report.seen.defects.at(0).first.at(0).offset, kib(4));
  EXPECT_EQ(report.seen.defects.at(0).first.at(0).bits, 0x10U);
}

TEST_P(OneGpu, AKernelThatDoesNotEndIsAHang) {
  EXPECT_THAT(alarms(check("hang", "--only host-link --level quick --step-timeout 0.5s")),
              ElementsAre("fail hang 0"));
}

TEST_P(OneGpu, KernelsBuiltForAnotherGpuAreNoHardwareFault) {
  const Report report = check("no-image", "");
  EXPECT_EQ(name_of(report.findings.at(0).code), "no-kernel-image");
  EXPECT_EQ(report.verdict, Verdict::incomplete);
}

TEST_P(OneGpu, TwoContextsRunThePairCodeAndEachWireIsProved) {
  const Report report = run_gpuvet(line("check --json --only peer", "0,0")).report();
  EXPECT_LE(report.verdict, Verdict::warn) << report.summary;
  const Measurement direct = measured(report, Metric::peer).at(0);
  const Measurement staged = measured(report, Metric::staged).at(0);
  EXPECT_EQ(direct.wire, Wire::local);
  if (staged.traffic.empty()) GTEST_SKIP() << "this GPU has no byte counters";
  EXPECT_EQ(staged.wire, Wire::pcie);
  EXPECT_EQ(direct.wire_basis, WireBasis::counters);
  EXPECT_EQ(staged.wire_basis, WireBasis::counters);
}

TEST_P(OneGpu, BandwidthMovesOddSizesWholeOnEveryPath) {
  for (const char* engine : {"copy", "sm"}) {
    const Report report =
        run_gpuvet(line(fmt::format("bandwidth --json --path host,pcie,local --duplex --engine {} "
                                    "--sizes 1,1000,4096,100001",
                                    engine)))
            .report();
    EXPECT_EQ(report.seen.measurements.size(), 4 * 6U);
    EXPECT_THAT(report.seen.defects, IsEmpty());
    EXPECT_THAT(alarms(report), IsEmpty());
  }
}

TEST_P(OneGpu, HelloGreetsFromEveryThread) {
  const Finished run = run_gpuvet(line("hello kernel --grid 2,2 --block 4,4"));
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out, HasSubstr("Hello from block (1, 1, 0), thread (3, 3, 0)"));
  const Report huge = run_gpuvet(line("hello --json --grid 1000x100x2 --block 256")).report();
  EXPECT_EQ(huge.seen.greetings.size(), 16U);
  EXPECT_THAT(huge.seen.proofs.at(0).what, HasSubstr("51200000 threads ran"));
}

TEST_P(OneGpu, HelloAddsVectors) {
  const Report report = run_gpuvet(line("hello vecadd --json")).report();
  EXPECT_EQ(report.verdict, Verdict::pass);
  ASSERT_EQ(report.seen.sums.size(), 6U);
  EXPECT_EQ(report.seen.sums.back().index, 999U);
  for (const ShownSum& shown : report.seen.sums) {
    const auto i = static_cast<double>(shown.index);
    EXPECT_EQ(std::tie(shown.left, shown.right, shown.sum), std::tuple(i, 2 * i, 3 * i));
  }
  EXPECT_THAT(report.seen.proofs.at(0).what, testing::HasSubstr("1000 sums of varied numbers"));
  EXPECT_EQ(run_gpuvet(line("hello vecadd --json --elements 1000003")).report().seen.sums.at(5).sum,
            6);
}

INSTANTIATE_TEST_SUITE_P(simulator, OneGpu, testing::Values(false));
INSTANTIATE_TEST_SUITE_P(real_gpu, OneGpu, testing::Values(true));

}  // namespace
}  // namespace gpuvet::test
