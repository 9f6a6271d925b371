#include "comm/rdma/loopback.hpp"

#include <gmock/gmock.h>

#include "comm/rdma/helper.hpp"
#include "discover/discover.hpp"
#include "judge/judge.hpp"
#include "live/reports.hpp"
#include "sim/rdma.hpp"

namespace gpuvet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// The verdict, and each warning or failure with its ports: "fail: fail rdma-slow mlx5_2".
std::string verdict_on_ports(const Report& report) {
  std::string text = fmt::format("{}:", name_of(report.verdict));
  for (const Finding& each : report.findings) {
    if (each.severity > Severity::info)
      text += fmt::format(" {} {} {}", name_of(each.severity), name_of(each.code),
                          each.nics.size() > 2 ? std::to_string(each.nics.size())
                                               : fmt::format("{}", fmt::join(each.nics, ",")));
  }
  return text;
}

std::string with_faults(std::string_view faults, std::string_view checks = "--only rdma") {
  return verdict_on_ports(simulate("hgx-h100", fmt::format("{} {}", checks, faults)));
}

TEST(Loopback, EveryPortMovesItsOwnGpusMemoryBothWays) {
  const Report report = simulate("hgx-b200", "--only rdma");
  EXPECT_EQ(report.verdict, Verdict::pass);
  const std::vector<Measurement> rates = measured(report, Metric::rdma);
  ASSERT_EQ(rates.size(), 16U);
  for (const Measurement& each : rates) {
    EXPECT_TRUE(each.verified && !each.rechecked && each.status == Status::pass);
    EXPECT_THAT(each.nics, ElementsAre(fmt::format("mlx5_{}", each.gpus.at(0))));
  }
  EXPECT_EQ(measured(report, Metric::rdma_latency).size(), 8U);
  EXPECT_THAT(measured(simulate("hgx-h100", "--level quick --devices 0"), Metric::rdma),
              testing::IsEmpty());
}

TEST(Loopback, EachFaultNamesItsPort) {
  EXPECT_EQ(with_faults("--fault rdma-corrupt:nic=2"), "fail: fail rdma-data-corrupt mlx5_2");
  EXPECT_EQ(with_faults("--fault rdma-slow:nic=2,factor=0.5"), "fail: fail rdma-slow mlx5_2");
  EXPECT_EQ(with_faults("--fault rdma-slow:nic=2,factor=0.75"), "warn: warn rdma-slow mlx5_2");
  EXPECT_EQ(with_faults("--fault rdma-slow:nic=2,factor=0.92"), "pass:");
  EXPECT_EQ(with_faults("--fault rdma-blocked:nic=1"), "fail: fail rdma-failed mlx5_1");
  EXPECT_EQ(with_faults("--fault net-no-gpudirect"), "warn: warn no-gpudirect 8");
  EXPECT_EQ(with_faults("--fault nic-down:nic=6"), "fail: fail nic-down mlx5_6");
  EXPECT_EQ(with_faults("--fault nic-flaps:nic=1"), "warn: warn nic-errors mlx5_1");
  EXPECT_EQ(with_faults("--fault nic-firmware:nic=4"), "fail: fail nic-errors mlx5_4");
}

TEST(Loopback, WithoutHealthySiblingsItOnlyWarns) {
  EXPECT_EQ(with_faults(on_every_gpu("rdma-slow:nic={},factor=0.2")), "warn: warn rdma-slow 8");
  EXPECT_EQ(with_faults("--devices 1 --fault rdma-blocked:nic=1"), "warn: warn rdma-failed mlx5_1");
}

TEST(Loopback, DoesNotBlameAPortForAnotherFault) {
  EXPECT_EQ(with_faults("--fault nic-slow:nic=3"), "fail: fail nic-slow mlx5_3");
  EXPECT_EQ(with_faults("--fault pcie-width:gpu=2,lanes=4", "--only rdma,host-link"),
            "fail: fail pcie-link-degraded ");
  EXPECT_EQ(with_faults("--fault stall:gpu=2 --step-timeout 100ms"), "fail: fail hang ");
}

TEST(Loopback, ABadPortKeepsNoGpuFromNccl) {
  const Report report = simulate(
      "hgx-h100", "--only rdma,nccl --fault rdma-corrupt:nic=2 --fault rdma-blocked:nic=3");
  EXPECT_EQ(measured(report, Metric::allreduce).at(0).gpus.size(), 8U);
}

TEST(Loopback, WhatCannotBeSetUpCountsOnlyWhenItWasAskedForByName) {
  const Report report = simulate("hgx-h100", "--devices 3 --fault rdma-no-device:nic=3");
  EXPECT_EQ(report.verdict, Verdict::pass);
  EXPECT_THAT(std::ranges::find(report.seen.skipped, Check::rdma, &Skip::check)->reason,
              HasSubstr("/dev/infiniband"));
  EXPECT_EQ(with_faults("--fault rdma-no-device:nic=3"), "incomplete:");
  EXPECT_EQ(simulate("h100-vm", "--only rdma").verdict, Verdict::incomplete);
}

TEST(Loopback, NeedsNoDriverUnlessAGpuIsAskedFor) {
  EXPECT_EQ(with_faults("--fault no-driver"), "pass:");
  EXPECT_EQ(with_faults("--fault no-driver --fault rdma-corrupt:nic=2"),
            "fail: fail rdma-data-corrupt mlx5_2");
  EXPECT_EQ(with_faults("--fault no-driver --expect-gpus 8"), "fail: fail no-driver ");
  EXPECT_EQ(with_faults("--fault no-driver", "--only rdma,memory"), "fail: fail no-driver ");
}

TEST(GpuDrivenRdmaReadiness, SaysWhatIsMissingAndCanBeRequired) {
  const std::string both = " --expect " + file_holding(R"({"ibgda": true, "gin": true})");
  const Report hopper = simulate("hgx-h100", "--only nic" + both);
  EXPECT_TRUE(hopper.machine.gin.value().ready);
  ASSERT_THAT(alarms(hopper), ElementsAre("fail not-as-expected "));
  EXPECT_THAT(hopper.findings.front().evidence, HasSubstr("PeerMappingOverride"));
  EXPECT_EQ(simulate("hgx-b200", "--only nic" + both).verdict, Verdict::pass);
  EXPECT_THAT(run_gpuvet("topo --simulate h100-vm").out,
              HasSubstr("not ready: it needs an active port"));
}

TEST(NicIdentity, IsReadAndRedacted) {
  const Nic port = *find_port(simulate("hgx-h100", "--only nic").machine, "mlx5_2");
  EXPECT_EQ(fmt::format("{} {} {}", port.firmware, port.guid, port.serial),
            "28.39.3004 0002c90300000003 SIM0002");
  EXPECT_THAT(run_gpuvet("topo --json --redact --simulate hgx-h100").out,
              testing::AllOf(HasSubstr("28.39.3004"), testing::Not(HasSubstr("c903")),
                             testing::Not(HasSubstr("SIM00"))));
}

/// A simulated port that loses some transfers, never completes one, or is slow in company.
class MeddledPort final : public rdma::Port {
 public:
  MeddledPort(std::unique_ptr<Port> honest, std::string kind, const Port*& last_poster)
      : honest_(std::move(honest)), kind_(std::move(kind)), last_poster_(last_poster) {}

  int register_memory(const measure::Region& buffer, int dma_buf) override {
    return honest_->register_memory(buffer, kind_ == "any-registration" ? 0 : dma_buf);
  }
  rdma::Endpoint endpoint() const override { return honest_->endpoint(); }
  void connect(const rdma::Endpoint& far) override { honest_->connect(far); }
  void post(const rdma::WorkRequest& request) override {
    rdma::WorkRequest changed = request;
    if (kind_ == "short-read" && request.direction == Direction::pull)
      changed.size = request.size - Bytes{4};
    const Seconds start = honest_->now();
    honest_->post(changed);
    if (kind_ == "slow-in-company" && std::exchange(last_poster_, this) != this)
      delay_ += honest_->now() - start;
  }
  std::optional<rdma::WorkCompletion> poll() override {
    return kind_ == "silent" ? std::nullopt : honest_->poll();
  }
  Seconds now() const override { return honest_->now() + delay_; }

 private:
  std::unique_ptr<Port> honest_;
  std::string kind_;
  const Port*& last_poster_;
  Seconds delay_{};
};

/// Runs simulated ports, meddled with, on that platform's GPUs.
Report loop_back(driver::Platform& platform, const Machine& machine, const std::string& kind,
                 const std::vector<std::string>& faults = {}) {
  static constexpr std::array used{kernels::FillArgs::kernel, kernels::VerifyArgs::kernel};
  std::atomic<bool> abandoned = false;
  std::map<int, measure::GpuContext> contexts;
  const auto find_gpu = [&](const RdmaPort& port) -> measure::GpuContext& {
    const int index = port.gpu.value();
    auto& context = contexts
                        .try_emplace(index, platform, machine.gpu(index),
                                     measure::GpuContext::Limits{gib(1), false}, used, abandoned)
                        .first->second;
    context.set_deadline(Seconds{10});
    return context;
  };
  const rdma::Port* last_poster = nullptr;
  const auto open = [&,
                     honest = sim::loopback_ports({"hgx-h100", faults})](const std::string& name) {
    return std::make_unique<MeddledPort>(honest(name), kind, last_poster);
  };
  Evidence evidence{.request = {.devices = {0, 1}, .checks = {Check::rdma}}, .machine = machine};
  evidence.request.devices.resize(std::min<std::size_t>(2, machine.gpus.size()));
  rdma::NodePorts ports(*platform.host, open, find_gpu);
  evidence.seen = rdma::check_loopback(ports, machine, evidence.request.devices, 7,
                                       Seconds{kind == "silent" ? 0.02 : 10});
  return judge::assess(std::move(evidence));
}

Machine machine_of(driver::Platform& platform) {
  return discover::discover(platform, discover::Monitor(platform, false), [](const std::string&) {})
      .machine;
}

Report meddled_loopback(const std::string& kind, const char* driver = "mlx5_core") {
  driver::Platform platform = sim::simulated_platform({"hgx-h100"});
  Machine machine = machine_of(platform);
  for (Nic& port : machine.nics) port.driver = driver;
  return loop_back(platform, machine, kind);
}

TEST(Loopback, SeesOneWordThatNeverArrives) {
  const Report report = meddled_loopback("short-read");
  EXPECT_EQ(verdict_on_ports(report),
            "fail: fail rdma-data-corrupt mlx5_0 fail rdma-data-corrupt mlx5_1");
  EXPECT_EQ(report.seen.defects.at(0).step, "RDMA read");
  EXPECT_EQ(report.seen.defects.at(0).bad_words, 1U);
}

TEST(Loopback, GivesUpOnASilentPortAndDoubtsOnlyOtherVendors) {
  EXPECT_EQ(verdict_on_ports(meddled_loopback("silent")),
            "warn: warn rdma-failed mlx5_0 warn rdma-failed mlx5_1");
  const Report other = meddled_loopback("silent", "irdma");
  EXPECT_EQ(verdict_on_ports(other), "pass:");
  EXPECT_THAT(other.seen.skipped.at(0).reason, HasSubstr("does not send to itself"));
}

TEST(Loopback, PortsThatAreSlowOnlyTogetherAreNoted) {
  const Report report = meddled_loopback("slow-in-company");
  EXPECT_EQ(verdict_on_ports(report), "pass:");
  EXPECT_THAT(report.seen.notes, testing::Contains(HasSubstr("than alone: mlx5_0, mlx5_1")));
}

// The adapter is simulated, and the memory, the kernels and the dma-buf are the GPU's own.
TEST(GpuLoopback, TheHelperForOtherNodesChecksRealGpuMemoryInAContextOfItsOwn) {
  if (real_gpu_count() == 0) GTEST_SKIP() << "there is no GPU";
  driver::Platform platform = driver::real_platform();
  const rdma::OpenPort open_port = sim::loopback_ports({"hgx-h100"});
  rdma::Service service(platform, open_port);
  const auto ask = [&](rdma::Order order) {
    order.rails = {0};
    order.timeout = Seconds{5};
    return rdma::decode_reply(service(encode(order))).ports.at(0);
  };
  const RdmaPort port{"mlx5_0", 0, machine_of(platform).gpu(0).uuid, mib(1)};
  const rdma::PortReply opened = ask({.verb = rdma::Verb::open, .ports = {port}});
  ASSERT_NE(opened.registration, rdma::Registration::host) << opened.refusal;
  ask({.verb = rdma::Verb::connect, .endpoints = {opened.endpoint}});
  ask({.verb = rdma::Verb::fill, .seed = 7});
  EXPECT_TRUE(ask({.verb = rdma::Verb::verify, .seed = 7}).wrong.has_value());
  EXPECT_EQ(ask({.verb = rdma::Verb::transfer}).error, "");
  EXPECT_FALSE(ask({.verb = rdma::Verb::verify, .seed = 7}).wrong.has_value());
}

TEST(GpuLoopback, FillsAndChecksRealGpuMemory) {
  if (real_gpu_count() == 0) GTEST_SKIP() << "there is no GPU";
  driver::Platform platform = driver::real_platform();
  Machine machine = machine_of(platform);
  machine.gpus.resize(1);
  machine.nics = {
      {.name = "mlx5_0", .driver = "mlx5_core", .state = PortState::active, .rate_gbps = 400}};
  const Report sound = loop_back(platform, machine, "any-registration");
  EXPECT_EQ(verdict_on_ports(sound), "pass:");
  EXPECT_EQ(measured(sound, Metric::rdma).at(0).bytes, mib(32));
  EXPECT_THAT(sound.seen.proofs.at(0).what,
              HasSubstr(machine.gpu_direct == GpuDirect::dma_buf ? "by dma-buf" : "GPU memory"));
  const Report wrong = loop_back(platform, machine, "any-registration", {"rdma-corrupt:nic=0"});
  EXPECT_EQ(verdict_on_ports(wrong), "fail: fail rdma-data-corrupt mlx5_0");
  EXPECT_EQ(wrong.seen.defects.at(0).bad_words, 1U);
}

}  // namespace
}  // namespace gpuvet::test
