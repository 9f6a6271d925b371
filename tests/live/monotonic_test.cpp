// Worse never scores better, and sound machines pass wherever their rates lie among published ones.

#include <rapidcheck/gtest.h>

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

/// A failure may become a warning only where the worse state is also a sound design: a card with no
/// bridge, like GPUs that are all as narrow, or a pair on PCIe that is as slow both ways.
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

class APublishedSpread : public testing::TestWithParam<std::string> {};

// Among published healthy machines, Gen4 copies lie from 22 to 26 GB/s, Gen5 copies from 48 to 56,
// H100 peer copies from 363 to 394, and memory from 86% to 93% of the rate at the pins.
TEST_P(APublishedSpread, LeavesAHealthyMachinePassing) {
  const sim::Blueprint plan = sim::load_blueprint(GetParam());
  for (unsigned seed = 1; seed <= (every_seed ? 20U : 2U); ++seed) {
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
