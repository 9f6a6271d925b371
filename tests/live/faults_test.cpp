#include <rapidcheck/gtest.h>

#include <set>

#include "live/reports.hpp"
#include "model/topology.hpp"
#include "model/values/text.hpp"
#include "model/values/usage_error.hpp"
#include "sim/simulator.hpp"

namespace gpuvet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Planted {
  const char* fault;
  const char* alarm;
  int status = 1;
};

void PrintTo(const Planted& planted, std::ostream* out) { *out << planted.fault; }

class OneFault : public testing::TestWithParam<Planted> {};

/// Whether `EveryFault` plants that kind of fault too.
bool is_planted_on_every_machine(std::string_view fault);

TEST_P(OneFault, GivesItsFindingAndNoOther) {
  if (!every_seed && is_planted_on_every_machine(GetParam().fault))
    GTEST_SKIP() << "the smaller machines run the same code";
  const Finished run =
      run_gpuvet(fmt::format("--json --simulate hgx-h100 --fault {}", GetParam().fault));
  const Report report = run.report();
  EXPECT_THAT(alarms(report), ElementsAre(GetParam().alarm));
  EXPECT_EQ(run.status, GetParam().status);
  for (const Finding& finding : report.findings) {
    EXPECT_FALSE(finding.evidence.empty() || finding.cause.empty() || finding.fix.empty());
  }
}

constexpr std::array planted{
    Planted{"no-driver", "fail no-driver "},
    Planted{"init-error:code=100", "fail no-gpu "},
    Planted{"init-error:code=802", "fail fabric-not-ready "},
    Planted{"init-error:code=803", "fail driver-mismatch "},
    Planted{"init-error:code=35", "fail driver-mismatch "},
    Planted{"init-error:code=222", "fail driver-mismatch "},
    Planted{"init-error:code=804", "fail driver-mismatch "},
    Planted{"wrong-sum:gpu=6", "fail compute-wrong 6"},
    Planted{"stuck-bit:gpu=4", "fail memory-corrupt 4"},
    Planted{"aliased:gpu=4", "fail memory-corrupt 4"},
    Planted{"ecc:gpu=2", "fail memory-ecc 2"},
    Planted{"power-brake:gpu=0", "fail throttled 0"},
    Planted{"busy:gpu=1", "warn gpu-busy 1", 3},
    Planted{"off-bus:gpu=7", "fail gpu-lost 7"},
    Planted{"pcie-width:gpu=3,lanes=4", "fail pcie-link-degraded 3"},
    Planted{"pcie-gen:gpu=3,gen=3", "fail pcie-link-degraded 3"},
    Planted{"host-slow:gpu=2,factor=0.25", "fail host-link-slow 2"},
    Planted{"unbound:gpu=7", "fail gpu-missing "},
    Planted{"pcie-upstream:gpu=1,lanes=1", "fail pcie-upstream-narrow 1"},
    Planted{"pcie-upstream:gpu=1,lanes=8", "fail pcie-upstream-narrow 1"},
    Planted{"memory-slow:gpu=2,factor=0.9", "warn memory-slow 2", 0},
    Planted{"memory-slow:gpu=2,factor=0.86", "warn memory-slow 2", 0},
    Planted{"memory-slow:gpu=2,factor=0.7", "fail memory-slow 2"},
    Planted{"power-limit:gpu=2,watts=350", "warn power-limited 2", 0},
    Planted{"clock-lock:gpu=2,mhz=1200", "fail throttled 2"},
    Planted{"compute-slow:gpu=2,factor=0.9", "warn compute-slow 2", 0},
    Planted{"compute-slow:gpu=2,factor=0.7", "fail compute-slow 2"},
    Planted{"bad-unit:gpu=2,sm=57,type=fp64", "fail compute-wrong 2"},
    Planted{"nvlink-slow:gpu=2,links=4", "fail nvlink-slow 2"},
    Planted{"nvlink-recoveries:gpu=2", "fail nvlink-errors 2"},
    Planted{"peer-slow:from=1,to=0,factor=0.88", "warn peer-slow 1,0", 0},
    Planted{"nvlink-down:gpu=5,links=2", "fail nvlink-down 5"},
    Planted{"peer-slow:from=1,to=0,factor=0.4", "fail peer-slow 1,0"},
    Planted{"peer-staged:gpu=2", "fail peer-wrong-wire 2"},
    Planted{"peer-lost:from=0,to=1", "fail peer-data-corrupt 0,1"},
    Planted{"peer-flip:from=0,to=1", "fail peer-data-corrupt 0,1"},
    Planted{"peer-hang:from=2,to=3", "fail hang 2,3"},
    Planted{"crash:gpu=5", "fail worker-crashed 5"},
};

INSTANTIATE_TEST_SUITE_P(on_hgx_h100, OneFault, testing::ValuesIn(planted));

TEST(ACrashOnEveryGpu, IsNoHardwareFault) {
  EXPECT_EQ(simulate("h100-vm", "--fault crash:gpu=0").verdict, Verdict::incomplete);
}

TEST(NewErrorCounts, AreAFindingOnTheirGpu) {
  for (const char* fault : {"pcie-replays", "nvlink-crc"}) {
    EXPECT_THAT(alarms(simulate("hgx-a100", fmt::format("--fault {}:gpu=3", fault))),
                ElementsAre(testing::MatchesRegex("warn .* 3")));
  }
}

TEST(AGpuUnknownToTheDriver, IsAFindingAndAHiddenOneIsNot) {
  EXPECT_EQ(alarms(simulate("hgx-h100", "--fault unbound:gpu=3 --only driver")).size(), 1U);
  const Report container = simulate("a100-container", "--only driver");
  EXPECT_EQ(container.machine.unseen.size(), 4U);
  EXPECT_EQ(container.verdict, Verdict::pass);
  EXPECT_THAT(alarms(simulate("a100-container", "--only driver --expect-gpus 8")),
              ElementsAre("fail gpu-missing "));
}

// Any one or two faults, anywhere that they apply.

struct FaultKind {
  const char* spec;  ///< {0} and {1} are GPUs
  const char* code;
};

constexpr std::array kinds{
    FaultKind{"wrong-sum:gpu={0}", "compute-wrong"},
    FaultKind{"stuck-bit:gpu={0}", "memory-corrupt"},
    FaultKind{"aliased:gpu={0}", "memory-corrupt"},
    FaultKind{"ecc:gpu={0}", "memory-ecc"},
    FaultKind{"power-brake:gpu={0}", "throttled"},
    FaultKind{"busy:gpu={0}", "gpu-busy"},
    FaultKind{"off-bus:gpu={0}", "gpu-lost"},
    FaultKind{"pcie-width:gpu={0},lanes=4", "pcie-link-degraded"},
    FaultKind{"pcie-gen:gpu={0},gen=2", "pcie-link-degraded"},
    FaultKind{"pcie-upstream:gpu={0},lanes=4", "pcie-upstream-narrow"},
    FaultKind{"host-slow:gpu={0},factor=0.25", "host-link-slow"},
    FaultKind{"nvlink-down:gpu={0},links=2", "nvlink-down"},
    FaultKind{"nvlink-slow:gpu={0},links=2", "nvlink-slow"},
    FaultKind{"power-limit:gpu={0},watts=150", "power-limited"},
    FaultKind{"peer-staged:gpu={0}", "peer-wrong-wire"},
    FaultKind{"peer-slow:from={0},to={1},factor=0.4", "peer-slow"},
    FaultKind{"peer-lost:from={0},to={1}", "peer-data-corrupt"},
    FaultKind{"peer-flip:from={0},to={1}", "peer-data-corrupt"},
    FaultKind{"peer-hang:from={0},to={1}", "hang"},
};

bool is_planted_on_every_machine(std::string_view fault) {
  return std::ranges::any_of(kinds, [&](const FaultKind& kind) {
    return split(kind.spec, ':').front() == split(fault, ':').front();
  });
}

struct Placed {
  std::string spec;
  std::string code;
  std::vector<int> gpus;
};

const Machine& healthy(const std::string& name) {
  static std::map<std::string, Machine> machines;
  if (!machines.contains(name)) machines[name] = simulate(name, "--only driver").machine;
  return machines[name];
}

/// Nothing when the fault makes no sense there.
std::optional<Placed> place(const std::string& machine, const FaultKind& kind, int one, int other) {
  Placed placed{fmt::format(fmt::runtime(kind.spec), one, other), kind.code, {one}};
  if (placed.spec.find("from=") != std::string::npos) placed.gpus.push_back(other);
  try {
    sim::validate({machine, {placed.spec}});
  } catch (const UsageError&) {
    return std::nullopt;
  }
  return placed;
}

/// A fault of a GPU's only NVLink neighbour looks just the same from both ends.
std::set<int> with_inseparable(const Machine& machine, const Placed& fault) {
  std::set<int> gpus(fault.gpus.begin(), fault.gpus.end());
  if (fault.code != "nvlink-down" && fault.code != "nvlink-slow" && fault.code != "peer-wrong-wire")
    return gpus;
  for (const Gpu& gpu : machine.gpus) {
    const Route route = route_between(machine, fault.gpus.front(), gpu.index);
    if (route.nvlinks > 0 && !route.through_switch) gpus.insert(gpu.index);
  }
  return gpus;
}

/// Empty when every fault is found on its GPUs, and nothing else is blamed.
std::string misjudged(const std::string& machine, const std::vector<Placed>& faults, int seed) {
  std::string options = fmt::format("--seed {}", seed);
  for (const Placed& fault : faults) options += " --fault " + fault.spec;
  const Report report = simulate(machine, options);
  std::map<std::string, std::set<int>> named;
  for (const Finding& finding : report.findings) {
    if (finding.severity == Severity::info) continue;
    named[std::string(name_of(finding.code))].insert(finding.gpus.begin(), finding.gpus.end());
  }
  std::map<std::string, std::set<int>> unexplained = named;
  bool right = report.verdict != Verdict::pass;
  for (const Placed& fault : faults) {
    for (const int gpu : fault.gpus) right = right && named[fault.code].contains(gpu);
    for (const int gpu : with_inseparable(healthy(machine), fault))
      unexplained[fault.code].erase(gpu);
    if (unexplained[fault.code].empty()) unexplained.erase(fault.code);
  }
  if (right && unexplained.empty()) return {};
  return fmt::format("--simulate {} {} gave: {}", machine, options,
                     fmt::join(alarms(report), "; "));
}

class EveryFault : public testing::TestWithParam<std::string> {};

TEST_P(EveryFault, IsFoundOnExactlyItsGpus) {
  const int last = static_cast<int>(healthy(GetParam()).gpus.size()) - 1;
  if (!every_seed && last > 1) GTEST_SKIP() << "the smaller machines run the same code";
  int placed = 0;
  for (const FaultKind& kind : kinds) {
    if (const auto fault = place(GetParam(), kind, last, last - 1)) {
      EXPECT_EQ(misjudged(GetParam(), {*fault}, ++placed), "");
    }
  }
  EXPECT_GE(placed, 5);
}

INSTANTIATE_TEST_SUITE_P(on_each_machine, EveryFault, testing::ValuesIn(sim::machine_names()));

RC_GTEST_PROP(AnyFaults, AreFoundOnExactlyTheirGpus, ()) {
  static int cases = 0;
  if (!every_seed && ++cases > 8) RC_SUCCEED();
  const auto below = [](std::size_t count) {
    return *rc::gen::noShrink(rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, count)));
  };
  const std::string machine = sim::machine_names().at(below(sim::machine_names().size()));
  const std::size_t gpus = healthy(machine).gpus.size();
  const std::size_t wanted = gpus > 1 ? 1 + std::min<std::size_t>(below(4), 1) : 1;
  std::vector<Placed> faults;
  for (int tries = 0; tries < 50 && faults.size() < wanted; ++tries) {
    const FaultKind& kind = kinds.at(below(kinds.size()));
    const auto one = static_cast<int>(below(gpus));
    const auto fault = place(machine, kind, one, static_cast<int>(below(gpus)));
    if (!fault) continue;
    // A GPU that is given up on, or busy, rightly hides whatever else needs it.
    const std::set<int> mine = with_inseparable(healthy(machine), *fault);
    const auto overlaps = [&](const Placed& other) {
      return std::any_of(other.gpus.begin(), other.gpus.end(),
                         [&](int gpu) { return mine.contains(gpu); }) ||
             with_inseparable(healthy(machine), other).contains(fault->gpus.back());
    };
    if (std::none_of(faults.begin(), faults.end(), overlaps)) faults.push_back(*fault);
  }
  RC_PRE(!faults.empty());
  RC_ASSERT(misjudged(machine, faults, static_cast<int>(below(1000))) == "");
}

}  // namespace
}  // namespace gpuvet::test
