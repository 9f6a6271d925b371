// The `compute` check, as a user runs it.

#include <random>

#include "judge/judge.hpp"
#include "kernels/compute/units.hpp"
#include "live/reports.hpp"

namespace gpuvet::test {
namespace {

using kernels::Mode;
using kernels::Unit;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Report compute_on(std::string_view machine, std::string_view options = "") {
  return simulate(machine, fmt::format("--only compute {}", options));
}

std::string wrong_bit(Unit unit, Mode mode, int sm, unsigned thread = 0, unsigned bit = 0) {
  return fmt::format("wrong-bit {} {} {} {} {}", static_cast<int>(unit), static_cast<int>(mode), sm,
                     thread, bit);
}

std::vector<std::string> types_measured(const Report& report) {
  std::vector<std::string> types;
  for (const Measurement& each : report.seen.measurements) {
    if (each.gpus == std::vector{0}) types.emplace_back(name_of(each.type.value()));
  }
  return types;
}

TEST(Compute, MeasuresTheTypesThatEachGpuHas) {
  EXPECT_THAT(types_measured(compute_on("dgx1-v100")), ElementsAre("fp32", "fp64", "fp16"));
  EXPECT_THAT(types_measured(compute_on("hgx-a100")), ElementsAre("fp32", "fp64", "bf16"));
  EXPECT_THAT(types_measured(compute_on("h100-vm", "--level quick")),
              ElementsAre("fp32", "fp64", "bf16", "fp8"));
}

TEST(Compute, APassSaysWhatItCannotExclude) {
  const Report report = compute_on("h100-vm");
  EXPECT_EQ(report.verdict, Verdict::pass);
  EXPECT_THAT(report.untested, Contains(Untested(Area::rare_corruption)));
  EXPECT_THAT(report.untested, testing::Not(Contains(Untested(Area::tensor_cores))));
}

TEST(Compute, NamesTheSmAndTheTypeOfABadUnit) {
  for (const ComputeType type : every<ComputeType>()) {
    const Report report = compute_on(
        "hgx-h100", fmt::format("--level quick --devices 1,2 --fault bad-unit:gpu=2,sm=57,type={}",
                                name_of(type)));
    ASSERT_THAT(alarms(report), ElementsAre("fail compute-wrong 2")) << name_of(type);
    EXPECT_THAT(report.findings.at(0).evidence, testing::ContainsRegex("SM 57 .* 8 of 8 repeats"));
    for (const Defect& defect : report.seen.defects) {
      EXPECT_EQ(defect.type, type);
      EXPECT_THAT(defect.sms, ElementsAre(57));
    }
  }
}

TEST(Compute, TheHostCatchesAFaultThatAllSmsShare) {
  for (const char* machine : {"h100-vm", "a100-container"}) {
    const Report report =
        compute_on(machine, "--devices 0 --fault bad-unit:gpu=0,sm=all,type=fp32");
    ASSERT_THAT(alarms(report), ElementsAre("fail compute-wrong 0"));
    EXPECT_THAT(report.findings.at(0).evidence, HasSubstr("another result than the host"));
  }
}

TEST(Compute, LikeGpusCatchAFaultThatAllSmsShareAndTheHostCannotSee) {
  const std::string fault = "--fault bad-unit:gpu=1,sm=all,type=bf16";
  const std::string special = "--fault bad-unit:gpu=1,sm=all,type=special";
  EXPECT_EQ(compute_on("hgx-h100", "--devices 1 " + special).verdict, Verdict::pass);
  EXPECT_THAT(alarms(compute_on("hgx-h100", special)), ElementsAre("fail compute-wrong 1"));
  EXPECT_THAT(alarms(compute_on("hgx-h100", fault)), ElementsAre("fail compute-wrong 1"));
  EXPECT_THAT(alarms(compute_on("rtx4090-pair", special)), ElementsAre("fail compute-wrong 0,1"));
}

TEST(Compute, AFailedSelfTestOfUntriedTensorCodeIsIncomplete) {
  const std::string fault = "--fault bad-unit:gpu=0,sm=all,type=int8";
  const Report alone = compute_on("hgx-a100", "--devices 0 " + fault);
  EXPECT_EQ(alone.verdict, Verdict::incomplete);
  EXPECT_THAT(alarms(alone), IsEmpty());
  EXPECT_THAT(alone.seen.proofs,
              testing::Each(testing::Field(&Proof::check, testing::Ne(Check::compute))));
  // The same code is right on its siblings, and is known to be right on Hopper.
  EXPECT_THAT(alarms(compute_on("hgx-a100", fault)), ElementsAre("fail compute-wrong 0"));
  EXPECT_THAT(alarms(compute_on("h100-vm", fault)), ElementsAre("fail compute-wrong 0"));
}

TEST(Compute, TheBurnInGoesThroughEveryType) {
  for (const ComputeType type : {ComputeType::tf32, ComputeType::special, ComputeType::atomics}) {
    const Report report = simulate(
        "h100-vm",
        fmt::format("--level deep --only burn-in --duration 1s --fault bad-unit:gpu=0,sm=9,type={}",
                    name_of(type)));
    ASSERT_THAT(alarms(report), ElementsAre("fail compute-wrong 0"));
    EXPECT_EQ(report.seen.defects.at(0).type, type);
    EXPECT_THAT(report.seen.defects.at(0).sms, ElementsAre(9));
  }
}

TEST(Compute, ASlowClockWarnsAndThenFailsBesideItsSiblings) {
  // A B200's tensor rates have nothing but its siblings to go by.
  for (const char* machine : {"hgx-h100", "hgx-b200"}) {
    EXPECT_THAT(alarms(compute_on(machine, "--fault compute-slow:gpu=2,factor=0.95")), IsEmpty());
    EXPECT_THAT(alarms(compute_on(machine, "--fault compute-slow:gpu=2,factor=0.9")),
                ElementsAre("warn compute-slow 2"));
    const Report report = compute_on(machine, "--fault compute-slow:gpu=2,factor=0.7");
    ASSERT_THAT(alarms(report), ElementsAre("fail compute-slow 2"));
    EXPECT_EQ(report.findings.at(0).reference, Reference::siblings);
    EXPECT_EQ(measured(report, Metric::tensor).at(4).status, Status::fail);
  }
}

TEST(Compute, ALoneGpuIsHeldAgainstItsModel) {
  const Report report = compute_on("h100-vm", "--fault compute-slow:gpu=0,factor=0.5");
  ASSERT_THAT(alarms(report), ElementsAre("fail compute-slow 0"));
  EXPECT_THAT(report.findings.at(0).evidence, HasSubstr("132 SMs x"));
  EXPECT_THAT(report.findings.at(0).evidence, HasSubstr("990 MHz"));
}

TEST(Compute, ARateWithNothingToGoByIsShownAndSaidToBe) {
  const Report report = compute_on("hgx-b200", "--devices 0");
  EXPECT_EQ(report.verdict, Verdict::pass);
  EXPECT_EQ(measured(report, Metric::tensor).at(0).status, Status::pass);
  EXPECT_EQ(measured(report, Metric::tensor).at(1).status, Status::info);
  EXPECT_THAT(report.seen.notes, Contains(HasSubstr("only compared with other GPUs")));
}

TEST(Compute, AClockUnderHalfFailsOnAnyModelAndAHigherLockOnlyWarns) {
  EXPECT_THAT(
      alarms(compute_on("rtx4090-pair", "--devices 1 --fault compute-slow:gpu=1,factor=0.4")),
      ElementsAre("fail compute-slow 1"));
  EXPECT_THAT(alarms(simulate("h100-vm", "--level quick --fault clock-lock:gpu=0,mhz=1200")),
              ElementsAre("warn throttled 0"));
  EXPECT_THAT(alarms(simulate("h100-vm", "--level quick --fault clock-lock:gpu=0,mhz=900")),
              ElementsAre("fail throttled 0"));
}

TEST(Compute, TheExpectFileAcceptsALockedClockAndNoLowerOne) {
  const auto locked_at = [](int mhz) {
    return simulate("h100-vm",
                    fmt::format("--level quick --fault clock-lock:gpu=0,mhz={} --expect {}", mhz,
                                file_holding(R"({"clock_mhz": 900})")))
        .verdict;
  };
  EXPECT_EQ(locked_at(900), Verdict::pass);
  EXPECT_EQ(locked_at(1500), Verdict::pass);
  EXPECT_EQ(locked_at(800), Verdict::fail);
}

TEST(Compute, ALoweredPowerLimitIsNamedAsTheCause) {
  EXPECT_THAT(alarms(compute_on("hgx-h100", "--fault power-limit:gpu=2,watts=350")),
              ElementsAre("warn power-limited 2"));
}

TEST(Compute, APowerCapIsToldFromAFault) {
  const auto capped = [](Report report) {
    for (Measurement& figure : report.seen.measurements) figure.slowdowns = slowdown::power_cap;
    return judge::assess(std::move(report));
  };
  EXPECT_THAT(alarms(capped(compute_on("h100-vm", "--fault compute-slow:gpu=0,factor=0.7"))),
              IsEmpty());
  EXPECT_THAT(alarms(capped(compute_on("hgx-h100", "--fault compute-slow:gpu=2,factor=0.9"))),
              IsEmpty());
  const Report far_behind = capped(compute_on("hgx-h100", "--fault compute-slow:gpu=2,factor=0.7"));
  ASSERT_THAT(alarms(far_behind), ElementsAre("fail compute-slow 2"));
  EXPECT_THAT(far_behind.findings.at(0).cause, HasSubstr("reaches its power limit"));
}

class ComputeOnOneGpu : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (GetParam() && real_gpu_count() == 0) GTEST_SKIP() << "there is no GPU";
  }

  static Report check(const std::string& sabotage) {
    return run_sabotaged(sabotage,
                         fmt::format("check --json --only compute --level quick --devices 0{}",
                                     GetParam() ? "" : " --simulate h100-vm"))
        .report();
  }
};

TEST_P(ComputeOnOneGpu, EverySmAgreesWithTheHostAndGivesItsRates) {
  const Report report = check("");
  EXPECT_THAT(report.seen.defects, IsEmpty());
  EXPECT_THAT(report.seen.proofs,
              Contains(testing::Field(
                  &Proof::what,
                  HasSubstr(fmt::format("all {} SMs agreed", *report.machine.gpu(0).sm_count)))));
  EXPECT_EQ(measured(report, Metric::arithmetic).size(), 2U);
}

TEST_P(ComputeOnOneGpu, OneWrongBitInAnyUnitIsCaughtAndPlaced) {
  const Report healthy = check("");
  if (std::ranges::count(healthy.seen.skipped, Check::compute, &Skip::check) > 0)
    GTEST_SKIP() << "this build lacks a unit of this GPU";
  const Gpu& gpu = healthy.machine.gpu(0);
  std::mt19937 random(1);
  const auto below = [&](auto end) {
    return static_cast<decltype(end)>(random() % static_cast<unsigned>(end));
  };
  for (const kernels::UnitRow& unit : kernels::unit_rows) {
    if (unit.least_capability > gpu.compute_capability) continue;
    const int sm = below(*gpu.sm_count);
    const unsigned thread = below(kernels::ComputeArgs::most_threads);
    const Report report = check(wrong_bit(unit.id, Mode::varied, sm, thread, below(32U)));
    ASSERT_THAT(alarms(report), Contains("fail compute-wrong 0")) << unit.name;
    ASSERT_EQ(report.seen.defects.size(), 1U);
    EXPECT_EQ(report.seen.defects[0].type, unit.type);
    EXPECT_THAT(report.seen.defects[0].sms, ElementsAre(sm));
  }
}

TEST_P(ComputeOnOneGpu, AWrongBitAtTheFullRateGivesNoRate) {
  const Report report = check(wrong_bit(Unit::fp32, Mode::dense, 1));
  EXPECT_THAT(report.seen.defects.at(0).sms, ElementsAre(1));
  EXPECT_EQ(measured(report, Metric::arithmetic).at(0).type, ComputeType::fp64);
}

TEST_P(ComputeOnOneGpu, AMismatchThatNeverRecursStillFails) {
  const Report report = check(wrong_bit(Unit::fp64, Mode::varied, 1) + " 1");
  EXPECT_EQ(report.verdict, Verdict::fail);
  EXPECT_THAT(report.findings.at(0).evidence, HasSubstr("recurred in 0 of 8 repeats"));
}

TEST_P(ComputeOnOneGpu, AKernelThatNeverRanDoesNotPass) {
  const Report report = check("no-compute");
  EXPECT_EQ(report.verdict, Verdict::fail);
  EXPECT_THAT(report.seen.measurements, IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(simulator, ComputeOnOneGpu, testing::Values(false));
INSTANTIATE_TEST_SUITE_P(real_gpu, ComputeOnOneGpu, testing::Values(true));

}  // namespace
}  // namespace gpuvet::test
