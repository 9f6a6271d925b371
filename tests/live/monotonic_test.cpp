// Worse never scores better, and healthy machines pass wherever their rates lie among published
// ones.

#include <rapidcheck/gtest.h>

#include <numeric>
#include <random>

#include "live/reports.hpp"
#include "model/values/usage_error.hpp"
#include "sim/blueprint.hpp"
#include "sim/simulator.hpp"

namespace gpuvet::test {
namespace {

/// A fault with a size. {0} and {1} are GPUs, and {2} is one of the sizes, which grow worse.
struct Ladder {
  std::string spec;
  std::vector<std::string> sizes;
};

void PrintTo(const Ladder& ladder, std::ostream* out) { *out << ladder.spec; }

std::vector<Ladder> ladders() {
  const std::vector<std::string> factors{"0.95", "0.88", "0.8", "0.7", "0.5", "0.25", "0.05"};
  const std::vector<std::string> lanes{"8", "4", "2", "1"};
  const std::vector<std::string> links{"1", "2", "6", "11", "12", "18"};
  return {{"memory-slow:gpu={0},factor={2}", factors},
          {"compute-slow:gpu={0},factor={2}", factors},
          {"host-slow:gpu={0},factor={2}", factors},
          {"peer-slow:from={0},to={1},factor={2}", factors},
          {"pcie-width:gpu={0},lanes={2}", lanes},
          {"pcie-upstream:gpu={0},lanes={2}", lanes},
          {"pcie-gen:gpu={0},gen={2}", {"4", "3", "2", "1"}},
          {"nvlink-down:gpu={0},links={2}", links},
          {"nvlink-slow:gpu={0},links={2}", links},
          {"power-limit:gpu={0},watts={2}", {"690", "290", "200", "100"}},
          {"clock-lock:gpu={0},mhz={2}", {"1400", "1000", "300"}}};
}

/// Empty when the faults make no sense on that machine.
std::optional<Report> with_faults(const std::string& machine,
                                  const std::vector<std::string>& faults, std::size_t seed = 1) {
  try {
    sim::validate({machine, faults});
  } catch (const UsageError&) {
    return std::nullopt;
  }
  return simulate(machine, fmt::format("--level quick --seed {} --fault {}", seed,
                                       fmt::join(faults, " --fault ")));
}

/// A failure may become a warning only where the worse state is also a healthy design: a card with
/// no bridge, like GPUs that are all as narrow, or a pair on PCIe that is as slow both ways.
bool is_a_sound_design(const Report& report) {
  const auto links_down = [](const Gpu& gpu) {
    return gpu.nvlinks && std::ranges::none_of(*gpu.nvlinks, &NvLink::active);
  };
  std::set<int> narrow;
  for (const Finding& finding : report.findings) {
    if (finding.code == Code::nvlink_down && links_down(report.machine.gpu(finding.gpus.front())))
      return true;
    if (finding.code == Code::peer_slow && finding.gpus.size() == 2 &&
        report.machine.gpus.size() == 2)
      return true;
    if (finding.code == Code::pcie_link_degraded || finding.code == Code::pcie_upstream_narrow)
      narrow.insert(finding.gpus.begin(), finding.gpus.end());
  }
  return narrow.size() == report.machine.gpus.size();
}

bool is_no_milder(const Report& worse, const Report& better) {
  return worse.verdict >= better.verdict ||
         (worse.verdict == Verdict::warn && is_a_sound_design(worse));
}

/// Four modules behave as eight do, in a quarter of the time.
std::vector<std::string> small_machines() {
  static const std::vector<std::string> machines{machine_like("hgx-h100", R"("count": 4)"),
                                                 "a100-pcie-bridged", "rtx6000ada-pair", "h100-vm"};
  return machines;
}

class AFaultThatGrows : public testing::TestWithParam<Ladder> {};

TEST_P(AFaultThatGrows, NeverScoresBetterAndIsFoundAtLast) {
  for (const std::string& machine : small_machines()) {
    if (!every_seed && machine != small_machines().front()) continue;
    std::optional<Report> last;
    for (const std::string& size : GetParam().sizes) {
      if (!every_seed && size != GetParam().sizes.front() && size != GetParam().sizes.back())
        continue;
      const std::string fault = fmt::format(fmt::runtime(GetParam().spec), 0, 1, size);
      const auto report = with_faults(machine, {fault});
      if (!report) continue;
      EXPECT_TRUE(!last || is_no_milder(*report, *last)) << machine << ' ' << fault;
      last = report;
    }
    EXPECT_TRUE(!last || last->verdict != Verdict::pass) << machine;
  }
}

INSTANTIATE_TEST_SUITE_P(every_size, AFaultThatGrows, testing::ValuesIn(ladders()));

RC_GTEST_PROP(OneMoreFault, NeverScoresBetter, ()) {
  static int cases = 0;
  if (!every_seed && ++cases > 8) RC_SUCCEED();
  const auto below = [](std::size_t count) {
    return *rc::gen::noShrink(rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, count)));
  };
  const std::string machine = small_machines().at(below(small_machines().size()));
  const auto any_fault = [&] {
    const Ladder ladder = ladders().at(below(ladders().size()));
    const std::size_t gpu = machine == "h100-vm" ? 0 : below(2);
    return fmt::format(fmt::runtime(ladder.spec), gpu, 1 - gpu,
                       ladder.sizes.at(below(ladder.sizes.size())));
  };
  const std::vector faults{any_fault(), any_fault()};
  // The same fault twice on one GPU is the later one alone.
  RC_PRE(faults[0].substr(0, faults[0].find(',')) != faults[1].substr(0, faults[1].find(',')));
  const std::size_t seed = below(1000);
  const auto both = with_faults(machine, faults, seed);
  RC_PRE(both.has_value());
  for (const std::string& fault : faults) {
    RC_LOG() << machine << ": " << faults[0] << " and " << faults[1] << ", against " << fault
             << '\n';
    RC_ASSERT(is_no_milder(*both, with_faults(machine, {fault}, seed).value()));
  }
}

/// A fault that any number of GPUs can have, and the checks that find it.
struct SharedFault {
  std::string spec;
  std::string checks;
  /// What one such GPU gets with no other in view, and what all get when they are alike. It is
  /// `warn` where that is also a healthy design.
  Verdict without_siblings = Verdict::fail;
};

void PrintTo(const SharedFault& fault, std::ostream* out) { *out << fault.spec; }

std::vector<SharedFault> shared_faults() {
  return {{"compute-slow:gpu={},factor=0.7", "compute"},
          {"compute-slow:gpu={},factor=0.55", "compute"},
          {"compute-slow:gpu={},factor=0.1", "compute"},
          {"clock-lock:gpu={},mhz=345", "compute"},
          {"clock-lock:gpu={},mhz=1200", "compute,memory", Verdict::warn},
          {"memory-slow:gpu={},factor=0.7", "memory"},
          {"host-slow:gpu={},factor=0.45", "host-link"},
          {"pcie-width:gpu={},lanes=8", "host-link"},
          {"pcie-gen:gpu={},gen=3", "host-link"},
          {"pcie-upstream:gpu={},lanes=4", "host-link"},
          {"nvlink-down:gpu={},links=2", "driver"},
          {"nvlink-slow:gpu={},links=2", "driver"},
          {"power-brake:gpu={}", "memory"},
          {"wrong-sum:gpu={}", "vecadd"},
          {"bad-unit:gpu={},sm=3,type=bf16", "compute"},
          {"stuck-bit:gpu={}", "memory"},
          {"aliased:gpu={}", "memory"},
          {"ecc:gpu={}", "memory"},
          {"off-bus:gpu={}", "memory"},
          {"aer:gpu={}", "health"},
          {"needs-reset:gpu={}", "health"},
          {"sram-threshold:gpu={}", "health"},
          {"fabric-degraded:gpu={}", "health"},
          {"xid:gpu={},code=79", "health"}};
}

class AFaultThatSpreads : public testing::TestWithParam<SharedFault> {};

TEST_P(AFaultThatSpreads, FailsOnAnyNumberOfGpusWithAnyNumberInView) {
  const SharedFault& fault = GetParam();
  const auto verdict = [&](int faulty, int in_view) {
    std::vector<int> devices(static_cast<std::size_t>(in_view));
    std::iota(devices.begin(), devices.end(), 0);
    return simulate("hgx-h100",
                    fmt::format("--level quick --only {} --devices {} {}", fault.checks,
                                fmt::join(devices, ","), on_every_gpu(fault.spec, faulty)))
        .verdict;
  };
  for (int count = 1; count <= 8; count += every_seed ? 1 : 8) {
    EXPECT_EQ(verdict(count, 8), count == 8 ? fault.without_siblings : Verdict::fail)
        << count << " faulty";
    if (count < 8) {
      EXPECT_EQ(verdict(1, count), count == 1 ? fault.without_siblings : Verdict::fail)
          << count << " in view";
    }
  }
}

INSTANTIATE_TEST_SUITE_P(on_hgx_h100, AFaultThatSpreads, testing::ValuesIn(shared_faults()));

class APublishedSpread : public testing::TestWithParam<std::string> {};

// Among published healthy machines, Gen4 copies lie from 22 to 26 GB/s, Gen5 copies from 48 to 56,
// H100 peer copies from 363 to 394, and memory from 86% to 93% of the rate at the pins.
TEST_P(APublishedSpread, LeavesAHealthyMachinePassing) {
  const sim::Blueprint plan = sim::load_blueprint(GetParam());
  if (!every_seed && plan.count > 4) GTEST_SKIP() << "the smaller machines run the same code";
  for (unsigned seed = 1; seed <= (every_seed ? 5U : 2U); ++seed) {
    std::mt19937 random(seed);
    // The first two seeds take the two ends.
    const auto between = [&](double low, double high) {
      return std::lerp(low, high,
                       seed <= 2 ? seed - 1.0 : std::uniform_real_distribution<>()(random));
    };
    const double host = between(plan.pcie.generation < 5 ? 0.86 : 0.875, 1.02);
    const double link = between(0.965, 1.05);
    const std::string members = fmt::format(
        R"("gpu": {{"memory_gbps": {}}}, "pcie": {{"to_gpu_gbps": {}, "to_host_gbps": {}, "peer_gbps": {}}}, "nvlink": {{"copy_gbps": {}, "kernel_gbps": {}}})",
        plan.gpu.memory_gbps.gbps * between(0.96, 1.04), plan.pcie.to_gpu_gbps.gbps * host,
        plan.pcie.to_host_gbps.gbps * host, plan.pcie.peer_gbps.gbps * host,
        plan.nvlink.copy_gbps.gbps * link, plan.nvlink.kernel_gbps.gbps * link);
    const Report report =
        simulate(machine_like(GetParam(), members),
                 fmt::format("--seed {} {}", seed, seed <= 2 ? "" : "--level quick"));
    ASSERT_EQ(report.verdict, Verdict::pass) << members << '\n' << report.summary;
  }
}

INSTANTIATE_TEST_SUITE_P(on_each_machine, APublishedSpread,
                         testing::ValuesIn(sim::machine_names()));

}  // namespace
}  // namespace gpuvet::test
