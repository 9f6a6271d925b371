#include "expect/expectations.hpp"

#include <gmock/gmock.h>

#include "expect/catalogue.hpp"
#include "model/values/usage_error.hpp"

namespace gpuvet::expect {
namespace {

Machine two_named(const std::string& name) {
  Machine machine;
  machine.gpus = {{.index = 0, .name = name}, {.index = 1, .name = name}};
  return machine;
}

Measurement asking(Metric metric) {
  Measurement asked{.metric = metric, .gpus = {0}};
  if (check_of(metric) >= Check::peer) asked.gpus = {0, 1};
  return asked;
}

double healthy(const Machine& machine, Metric metric, std::span<const GpuState> states = {},
               const Overrides& overrides = {}) {
  return expected_rate(machine, states, asking(metric), overrides)
      .value_or(Expectation{})
      .healthy.gbps;
}

TEST(Expectations, ComeWithinSevenPercentOfPublishedMeasurements) {
  const std::vector<std::tuple<std::string, Metric, double>> published{
      {"H100", Metric::memory_copy, 2996},   {"H200", Metric::memory_copy, 4163},
      {"H200", Metric::host_to_gpu, 55.2},   {"H200", Metric::staged, 47.2},
      {"H200", Metric::staged_serial, 27.7}, {"H200", Metric::host_duplex, 92.7},
      {"H100", Metric::peer, 376},           {"H100", Metric::peer_duplex, 742},
      {"H800", Metric::peer, 176},           {"A100", Metric::peer, 274},
      {"B200", Metric::peer, 726},           {"V100", Metric::peer, 47.9},
      {"GH200", Metric::host_to_gpu, 346},   {"P100", Metric::host_to_gpu, 12.15}};
  for (const auto& [name, metric, rate] : published) {
    EXPECT_NEAR(healthy(two_named(name), metric), rate, rate * 0.07)
        << name << ' ' << name_of(metric);
  }
}

TEST(Expectations, KeepTheAdvertisedNominalAndHealthyRatesApart) {
  const Expectation peer = expected_rate(two_named("H100"), {}, asking(Metric::peer)).value();
  EXPECT_EQ(peer.advertised, Rate{900});
  EXPECT_EQ(peer.nominal, Rate{450});
  EXPECT_EQ(peer.wire, Wire::nvlink);
  EXPECT_EQ(peer.basis, "18 NVLinks x 25 GB/s x 83%");
}

TEST(Expectations, ANameIsEnoughForEveryRateOfEveryModel) {
  for (const Model& model : all_models()) {
    // Its copies cross no link.
    if (model.integrated) continue;
    for (const Metric metric : every<Metric>()) {
      // An RDMA rate is an adapter's, and only some models have rates of arithmetic.
      if (metric == Metric::rdma || check_of(metric) == Check::compute) continue;
      EXPECT_EQ(healthy(two_named(model.name), metric) > 0, row_of(metric).judging != Judging::none)
          << model.name << ' ' << name_of(metric);
    }
  }
}

TEST(Expectations, AnUnknownGpuIsJudgedFromItsLinks) {
  Machine machine = two_named("Z9000");
  for (const Metric metric : every<Metric>()) EXPECT_EQ(healthy(machine, metric), 0);
  for (Gpu& gpu : machine.gpus) {
    gpu.memory_bus_bits = 5120;
    gpu.max_memory_clock_mhz = 2619;
    gpu.pcie_maximum = {4, 16};
    gpu.nvlinks.emplace(10,
                        NvLink{.active = true, .rate = Rate{53.125}, .far_end = LinkEnd::nvswitch});
  }
  EXPECT_NEAR(healthy(machine, Metric::vecadd), 2950, 1);
  EXPECT_NEAR(healthy(machine, Metric::host_to_gpu), 25.2, 0.1);
  EXPECT_NEAR(healthy(machine, Metric::peer), 405, 1);
}

TEST(Expectations, FollowTheLinkUnderLoadAndNotAtIdle) {
  Machine machine = two_named("RTX 4090");
  machine.gpus[0].state = {.pcie = PcieLink{1, 16}, .performance_state = 8};
  EXPECT_NEAR(healthy(machine, Metric::host_to_gpu), 25.2, 0.1);
  const std::array loaded{GpuState{.moment = Moment::host_load, .pcie = PcieLink{3, 8}}};
  EXPECT_NEAR(healthy(machine, Metric::host_to_gpu, loaded), 6.1, 0.1);
}

TEST(Expectations, OnlyAFigureThatWouldCountLooksSlow) {
  Machine machine = two_named("H100");
  const auto slow = [&](Metric metric, double value, Bytes size) {
    Measurement measured = asking(metric);
    measured.value = value;
    measured.bytes = size;
    return looks_slow(machine, {}, measured);
  };
  EXPECT_TRUE(slow(Metric::peer, 310, gib(1)));
  EXPECT_FALSE(slow(Metric::peer, 325, gib(1)));
  EXPECT_FALSE(slow(Metric::peer, 40, mib(1)));
  EXPECT_FALSE(slow(Metric::staged, 10, gib(1)));
  EXPECT_TRUE(slow(Metric::staged, 5, gib(1)));
  machine.gpus[1].state.memory_used = gib(60);
  EXPECT_FALSE(slow(Metric::peer, 310, gib(1)));
}

TEST(ExpectFile, SetsLinksAndRatesForAllGpusOrSome) {
  const Overrides overrides = parse_overrides(
      R"({"pcie_lanes": 8, "gpus": {"0,2-3": {"pcie_generation": 3, "rates": {"peer": 9.5}}}})");
  EXPECT_EQ(overrides.of(1).pcie_generation, std::nullopt);
  EXPECT_EQ(overrides.of(3).pcie_lanes, 8);
  EXPECT_NEAR(healthy(two_named("L4"), Metric::host_to_gpu, {}, overrides), 6.1, 0.1);
  EXPECT_EQ(healthy(two_named("Z9000"), Metric::peer, {}, overrides), 9.5);
}

TEST(ExpectFile, NamesWhatIsWrongWithIt) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"", "not valid JSON"},
      {"[]", "must be a JSON object"},
      {R"({"pcie_width": 8})", "unknown key 'pcie_width'"},
      {R"({"pcie_lanes": "8"})", "pcie_lanes must be a whole number"},
      {R"({"pcie_lanes": 18446744073709551615})", "from 1 to 16"},
      {R"({"rates": {"host-latency": 1}})", "'host-latency' is not a rate"},
      {R"({"rates": {"peer": 0}})", "above zero"},
      {R"({"gpus": {"first": {}}})", "'first' is not a list of GPUs"},
      {R"({"gpus": {"0": 8}})", "must be a JSON object"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { parse_overrides(mistake.first); },
                testing::ThrowsMessage<UsageError>(testing::HasSubstr(mistake.second)));
  }
}

}  // namespace
}  // namespace gpuvet::expect
