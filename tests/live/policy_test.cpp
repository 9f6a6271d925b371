// What a verdict means, on whole simulated machines: `fail` is for what no healthy machine shows.

#include "live/reports.hpp"
#include "model/json.hpp"
#include "model/values/text.hpp"

namespace gpuvet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Lines = std::vector<std::string>;

constexpr std::string_view guest = R"("host": {"kind": "vm"})";
constexpr std::string_view all_eight = "0,1,2,3,4,5,6,7";

struct MachineCase {
  std::string name;
  std::string machine;
  std::string members;  ///< that differ from the machine's
  std::string options;
  std::string alarm;  ///< without its GPUs when it names all eight; empty for a pass
  std::string expect = {};
  std::string visible = {};  ///< CUDA_VISIBLE_DEVICES
};

void PrintTo(const MachineCase& each, std::ostream* out) { *out << each.name; }

std::string slow_guest(double rate) {
  return fmt::format(R"({0}, "pcie": {{"to_gpu_gbps": {1}, "to_host_gbps": {1}}})", guest, rate);
}

constexpr std::string_view in_a_container = R"("host": {"kind": "container"})";
constexpr std::string_view four_direct =
    R"("count": 4, "nvlink": {"switches": 0, "pairs": [[0, 1, 6], [0, 2, 6], [0, 3, 6], [1, 2, 6], [1, 3, 6], [2, 3, 6]]})";
constexpr std::string_view two_direct =
    R"("count": 2, "nvlink": {"switches": 0, "pairs": [[0, 1, 18]]})";

/// The members that turn hgx-h100 into H200 NVL cards.
std::string nvl_cards(std::string_view wiring, std::string_view more = R"("hidden": 0)") {
  return fmt::format(
      R"({}, {}, {})", wiring, more,
      R"("gpu": {"name": "NVIDIA H200 NVL", "device_id": "233b", "clock_mhz": 1785, "power_w": 600, "memory_mib": 143771, "bus_bits": 6016, "memory_clock_mhz": 3201, "memory_gbps": 4163}, "pcie": {"layout": "root-ports", "peer_gbps": 45})");
}

std::string links_down(int gpu, int links) {
  return fmt::format("--fault nvlink-down:gpu={},links={}", gpu, links);
}

std::vector<MachineCase> faulty_machines() {
  const std::string hgx = "hgx-h100";
  return {
      {"every link down", hgx, "", on_every_gpu("nvlink-down:gpu={},links=18"), "fail nvlink-down"},
      {"no link trained", hgx, R"("nvlink": {"ports": 0, "switches": 0})", "", "fail nvlink-down"},
      {"a dead switch", hgx, "", on_every_gpu("nvlink-down:gpu={},links=4"), "fail nvlink-down"},
      {"every link at half speed", hgx,
       R"("nvlink": {"reported_mbps": 13281, "copy_gbps": 10.4, "kernel_gbps": 9.5})", "",
       "fail nvlink-slow"},
      {"every module at x4", hgx, "", on_every_gpu("pcie-width:gpu={},lanes=4"),
       "fail pcie-link-degraded"},
      {"every memory slow", hgx, "", on_every_gpu("memory-slow:gpu={},factor=0.7"),
       "fail memory-slow"},
      {"half the SMs", hgx, R"("gpu": {"sms": 66})", "", "fail not-as-sold"},
      {"half the memory", hgx, R"("gpu": {"memory_mib": 40000})", "", "fail not-as-sold"},
      {"three quarters of the memory", hgx, R"("gpu": {"memory_mib": 60000})", "",
       "warn not-as-sold"},
      {"a low highest clock", hgx, R"("gpu": {"clock_mhz": 1400})", "", "warn not-as-sold"},
      {"a low default limit", hgx, R"("gpu": {"power_w": 350})", "", "warn power-limited"},
      {"a lost bridge", "a100-pcie-bridged", "", "--fault nvlink-down:gpu=0,links=12",
       "warn nvlink-down 0,1"},
      {"no bridge at all", "a100-pcie-bridged", R"("nvlink": {"pairs": []})", "",
       "warn nvlink-down 0,1,2,3"},
      {"a lone card at x1", "h100-vm", "", "--fault pcie-width:gpu=0,lanes=1",
       "fail pcie-link-degraded 0"},
      {"a guest under a tenth", hgx, slow_guest(4), "", "fail host-link-slow"},
      {"a guest with one GPU slower still", hgx, slow_guest(55),
       "--fault host-slow:gpu=3,factor=0.4", "fail host-link-slow 3"},
      {"a guest with one link down", hgx, std::string(guest), "--fault nvlink-down:gpu=3,links=1",
       "fail nvlink-down 3"},
      {"part of a direct board, with a link down", "hgx-a100",
       R"("count": 4, "hidden": 2, "host": {"kind": "container"}, "nvlink": {"switches": 0, "pairs": [[0, 1, 4], [0, 2, 4], [1, 3, 4]]})",
       "--fault nvlink-down:gpu=0,links=1", "fail nvlink-down 0,1"},
      {"one visible module with no link", hgx, "", links_down(0, 18), "fail nvlink-down 0", "",
       "0"},
      {"one module in a container with no link", hgx,
       fmt::format(R"("hidden": 7, {})", in_a_container), links_down(0, 18), "fail nvlink-down 0"},
      {"one visible module of a guest with no link", hgx, std::string(guest), links_down(0, 18),
       "warn nvlink-down 0", "", "0"},
      {"a guest's bridge with one link left", hgx, nvl_cards(two_direct, guest), links_down(1, 17),
       "warn nvlink-down 0,1"},
      {"two visible cards of four with links down", hgx, nvl_cards(four_direct), links_down(1, 9),
       "fail nvlink-down 1", "", "0,1"},
      {"two cards of four in a container with a link down", hgx,
       nvl_cards(four_direct, fmt::format(R"("hidden": 2, {})", in_a_container)), links_down(1, 1),
       "fail nvlink-down 0,1"},
      {"half a mesh visible with a GPU cut off", "dgx1-v100", "", links_down(0, 6),
       "fail nvlink-down 0", "", "0,1,2,3"},
      {"a visible pair with a lost bridge", "a100-pcie-bridged", "", links_down(1, 12),
       "warn nvlink-down 0,1", "", "0,1"},
      {"a GPU cut off from a mesh", "dgx1-v100", "", links_down(7, 6), "fail nvlink-down 7"},
      {"a GPU cut off from a direct board", hgx, std::string(four_direct), links_down(3, 18),
       "fail nvlink-down 3"},
      {"a card cut off from a bridge of four", hgx, nvl_cards(four_direct), links_down(3, 18),
       "fail nvlink-down 3"},
      {"a visible card cut off from a bridge of four", hgx, nvl_cards(four_direct),
       links_down(1, 18), "fail nvlink-down 1", "", "0,1"},
      {"seven memories a little slow", hgx, "", on_every_gpu("memory-slow:gpu={},factor=0.86", 7),
       "warn memory-slow 0,1,2,3,4,5,6"},
      {"a guest whose copies all bypass its links", hgx, std::string(guest),
       on_every_gpu("peer-staged:gpu={}"), "fail peer-wrong-wire "},
  };
}

std::vector<MachineCase> healthy_machines() {
  const std::string hgx = "hgx-h100";
  return {
      {"a guest with half the switches", "hgx-a100",
       fmt::format(R"({}, "count": 4, "nvlink": {{"ports": 6, "switches": 3}})", guest), "",
       "warn nvlink-down 0,1,2,3"},
      {"a guest with no switch", hgx, fmt::format(R"({}, "count": 4, "nvlink": null)", guest), "",
       "warn nvlink-down 0,1,2,3"},
      {"a guest behind narrow uplinks", hgx, slow_guest(14), "", "warn host-link-slow"},
      {"a guest on an older host", hgx, slow_guest(26), "", "warn host-link-slow"},
      {"a guest whose host is a little slow", "h100-vm", slow_guest(46), "", ""},
      {"Gen6 below a Gen5 processor", "hgx-b200", R"("pcie": {"generation": 6})", "", ""},
      {"more GPUs than peers", "rtx6000ada-pair", R"("count": 10)", "--level standard --only pes",
       ""},
      {"part of a mesh in a container", "dgx1-v100",
       R"("hidden": 5, "host": {"kind": "container"})", "", ""},
      {"part of a direct board in a container", "hgx-a100",
       R"("count": 4, "hidden": 2, "host": {"kind": "container"}, "nvlink": {"switches": 0, "pairs": [[0, 1, 4], [0, 2, 4], [1, 3, 4]]})",
       "", ""},
      {"one card of a bridged pair in a container", "a100-pcie-bridged",
       R"("hidden": 1, "host": {"kind": "container"})", "", ""},
      {"links that the driver does not list", hgx,
       R"("unsupported": ["nvmlDeviceGetNvLinkState", "nvmlDeviceGetFieldValues"])", "", ""},
      {"ECC off", hgx, R"("gpu": {"ecc": false})", "", ""},
      {"one visible module", hgx, "", "", "", "", "0"},
      {"half a mesh visible", "dgx1-v100", "", "", "", "", "0,1,2,3"},
      {"one visible card of each bridged pair", "a100-pcie-bridged", "", "", "", "", "0,2"},
      {"two visible cards of four", hgx, nvl_cards(four_direct), "", "", "", "0,1"},
      {"two cards of four in a container", hgx,
       nvl_cards(four_direct, fmt::format(R"("hidden": 2, {})", in_a_container)), "", ""},
  };
}

std::vector<MachineCase> expect_files() {
  const std::string vm = "h100-vm";
  const std::string wrong = "fail not-as-expected 0";
  return {
      {"no NVLinks", vm, "", "", "fail nvlink-down 0", R"({"nvlinks": 18})"},
      {"a lesser link", vm, "", "--fault pcie-width:gpu=0,lanes=8", "fail pcie-link-degraded 0",
       R"({"pcie_lanes": 16, "pcie_generation": 5})"},
      {"a lesser rate", vm, slow_guest(40), "", "fail host-link-slow 0",
       R"({"rates": {"host-to-gpu": 55}})"},
      {"another model", vm, "", "", wrong, R"({"model": "H200"})"},
      {"another variant", vm, "", "", wrong, R"({"model": "H100 PCIe"})"},
      {"less memory", vm, "", "", wrong, R"({"memory_gb": 94})"},
      {"ECC off", vm, R"("gpu": {"ecc": false})", "", wrong, R"({"ecc": true})"},
      {"another driver", vm, "", "", "fail not-as-expected ", R"({"driver": "58"})"},
      {"fewer GPUs", vm, "", "", "fail gpu-missing ", R"({"gpu_count": 2})"},
      {"less power", vm, "", "--fault power-limit:gpu=0,watts=650", "fail power-limited 0",
       R"({"power_limit_w": 700})"},
      {"all as meant", vm, "", "", "",
       R"({"model": "h100", "memory_gb": 80, "ecc": true, "driver": "580", "gpu_count": 1, "power_limit_w": 700, "nvlinks": 0, "pcie_lanes": 16})"},
      {"a low limit that is meant", vm, "", "--fault power-limit:gpu=0,watts=350", "",
       R"({"power_limit_w": 350})"},
      {"an older host that is meant", vm, slow_guest(26), "", "", R"({"pcie_generation": 4})"},
      {"a crawl that is meant", vm, slow_guest(4), "", "",
       R"({"rates": {"host-to-gpu": 4, "gpu-to-host": 4}})"},
      {"no bridge that is meant", "a100-pcie-bridged", R"("nvlink": {"pairs": []})", "", "",
       R"({"nvlinks": 0})"},
      {"fewer links on one GPU that are meant", "hgx-h100", "", links_down(3, 5), "",
       R"({"gpus": {"3": {"nvlinks": 13}}})"},
      {"one rate for single and double links", "dgx1-v100", "", "", "",
       R"({"rates": {"peer": 23}})"},
      {"a guest a fifth under the rate", vm, "", "", "fail host-link-slow 0",
       R"({"rates": {"host-to-gpu": 69, "gpu-to-host": 69}})"},
      {"a lesser rate through the host", "rtx4090-pair", "", "", "fail staged-slow 0,1",
       R"({"rates": {"staged": 100}})"},
      {"a rate of a check that was left out", vm, "", "--only driver", "",
       R"({"rates": {"host-to-gpu": 55}})"},
  };
}

class Policy : public testing::TestWithParam<MachineCase> {};

TEST_P(Policy, GivesTheFindingAndNoOther) {
  const MachineCase& each = GetParam();
  const std::string machine =
      each.members.empty() ? each.machine : machine_like(each.machine, each.members);
  const std::string line =
      fmt::format("check --json --simulate {} {} {} {}", machine,
                  contains(each.options, "--level") ? "" : "--level quick", each.options,
                  each.expect.empty() ? "" : "--expect " + file_holding(each.expect));
  Lines environment;
  if (!each.visible.empty()) environment.push_back("CUDA_VISIBLE_DEVICES=" + each.visible);
  const Report report = run_gpuvet(line, environment).report();
  const std::vector<std::string_view> said = split(each.alarm, ' ');
  EXPECT_EQ(name_of(report.verdict), each.alarm.empty() ? "pass" : said.front()) << report.summary;
  const Lines wanted{said.size() == 2 ? fmt::format("{} {}", each.alarm, all_eight) : each.alarm};
  EXPECT_EQ(alarms(report), each.alarm.empty() ? Lines{} : wanted);
  if (each.alarm.empty()) return;
  EXPECT_EQ(report.findings.at(0).reference == Reference::expect, !each.expect.empty());
}

INSTANTIATE_TEST_SUITE_P(faulty, Policy, testing::ValuesIn(faulty_machines()));
INSTANTIATE_TEST_SUITE_P(healthy, Policy, testing::ValuesIn(healthy_machines()));
INSTANTIATE_TEST_SUITE_P(with_an_expect_file, Policy, testing::ValuesIn(expect_files()));

TEST(EccThatIsOff, IsMentioned) {
  const Report report =
      simulate(machine_like("h100-vm", R"("gpu": {"ecc": false})"), "--only driver");
  EXPECT_EQ(report.findings.at(0).code, Code::ecc_off);
}

TEST(AnExpectationThatCannotBeRead, IsNoPass) {
  const std::string machine =
      machine_like("h100-vm", R"("unsupported": ["nvmlDeviceGetEnforcedPowerLimit"])");
  EXPECT_EQ(simulate(machine, "--only driver --expect " + file_holding(R"({"power_limit_w": 700})"))
                .verdict,
            Verdict::incomplete);
}

Report held_to(std::string_view file, std::string_view machine, std::string_view faults = "") {
  return simulate(machine, fmt::format("--level quick {} --expect {}", faults, file_holding(file)));
}

TEST(AnExpectationWithNothingToHoldAgainstIt, IsNoPass) {
  EXPECT_EQ(held_to(R"({"rates": {"peer": 100}})", "rtx4090-pair").verdict, Verdict::incomplete);
  EXPECT_EQ(held_to(R"({"gpus": {"3": {"model": "A100"}}})", "h100-vm").verdict,
            Verdict::incomplete);
}

TEST(AFloorInAnExpectFile, ExcusesNoGpuThatIsUnlikeItsSiblings) {
  for (const int links : {5, 17, 18}) {
    EXPECT_THAT(alarms(held_to(R"({"nvlinks": 0})", "hgx-h100", links_down(3, links))),
                ElementsAre("fail nvlink-down 3"));
  }
  EXPECT_THAT(alarms(held_to(R"({"nvlinks": 0})", "a100-pcie-bridged", links_down(0, 11))),
              ElementsAre("fail nvlink-down 0,1"));
  EXPECT_THAT(alarms(held_to(R"({"rates": {"memory-copy": 2400, "vecadd": 2400}})", "hgx-h100",
                             "--fault memory-slow:gpu=3,factor=0.7")),
              ElementsAre("fail memory-slow 3"));
}

TEST(KernelsThatAreSlowBothWaysBetweenSockets, AreNoFailure) {
  const std::string machine =
      machine_like("rtx6000ada-pair",
                   R"("count": 4, "pcie": {"far_kernel_gbps": 3}, "host": {"numa_nodes": 2})");
  const Report report = simulate(machine);
  EXPECT_EQ(report.verdict, Verdict::warn);
  std::set<std::vector<int>> timed;
  for (const Measurement& put : measured(report, Metric::put, Engine::sm)) timed.insert(put.gpus);
  EXPECT_EQ(timed.size(), 8U);
  EXPECT_TRUE(timed.contains({1, 2}) && timed.contains({2, 1}));
  EXPECT_EQ(simulate(machine, "--fault peer-slow:from=1,to=2,factor=0.3").verdict, Verdict::fail);
}

TEST(ATenant, IsNeverToldToOpenTheMachine) {
  if (!every_seed) GTEST_SKIP() << "other tests run the same code";
  const std::string machine = machine_like("hgx-h100", fmt::format(R"({}, "count": 4)", guest));
  for (const char* fault :
       {"unbound:gpu=1", "off-bus:gpu=1", "power-brake:gpu=1", "ecc:gpu=1", "wrong-sum:gpu=1",
        "pcie-width:gpu=1,lanes=4", "pcie-upstream:gpu=1,lanes=4", "pcie-replays:gpu=1",
        "host-slow:gpu=1,factor=0.3", "power-limit:gpu=1,watts=300", "nvlink-down:gpu=1,links=2",
        "nvlink-slow:gpu=1,links=2", "nvlink-recoveries:gpu=1", "peer-slow:from=0,to=1,factor=0.3",
        "peer-flip:from=0,to=1", "peer-staged:gpu=2", "memory-slow:gpu=1,factor=0.5"}) {
    const Report report = simulate(machine, fmt::format("--level quick --fault {}", fault));
    const Finding& finding = report.findings.at(0);
    const std::string advice =
        fmt::format("{} {}", finding.fix, fmt::join(finding.other_causes, " "));
    EXPECT_THAT(advice,
                testing::AllOf(HasSubstr("provider"),
                               testing::Not(testing::ContainsRegex(
                                   "[Rr]eseat|riser|BIOS|BMC|power-cycle|serviced|on the host"))))
        << fault;
  }
}

TEST(AdviceOnAModule, HasAWordForARenterAndMovesNoCard) {
  const std::string machine = machine_like("hgx-h100", in_a_container);
  for (const char* fault : {"pcie-upstream:gpu=1,lanes=4", "pcie-width:gpu=1,lanes=4"}) {
    const Report report = simulate(machine, fmt::format("--level quick --fault {}", fault));
    const Finding& finding = report.findings.at(0);
    EXPECT_THAT(finding.fix, HasSubstr("provider"));
    EXPECT_THAT(fmt::format("{} {}", finding.fix, fmt::join(finding.other_causes, " ")),
                testing::Not(HasSubstr("move the card")));
  }
}

TEST(ACopyThroughTheHost, IsHeldToTheNvLinksThatItsPairHasLost) {
  const Report report = simulate("hgx-h100", "--level quick " + links_down(7, 18));
  ASSERT_THAT(measured(report, Metric::staged), testing::Not(IsEmpty()));
  for (const Measurement& figure : measured(report, Metric::staged)) {
    EXPECT_NEAR(figure.expected.value(), 373.5, 0.1);
    EXPECT_EQ(figure.status, Status::fail);
  }
  // In the mesh, GPU 7 was never linked to GPU 0.
  for (const Measurement& figure :
       measured(simulate("dgx1-v100", "--level quick " + links_down(7, 6)), Metric::staged))
    EXPECT_EQ(figure.status, has(figure.gpus, 6) ? Status::fail : Status::info);
}

TEST(AFigure, ShowsWhatItsLinkShouldGiveAndTheStatusOfItsFinding) {
  const Report report =
      simulate("hgx-h100",
               "--level quick --fault pcie-width:gpu=3,lanes=4 --fault nvlink-down:gpu=5,links=6");
  for (const Measurement& figure : measured(report, Metric::host_to_gpu)) {
    EXPECT_NEAR(figure.expected.value(), 55.4, 0.1);
    EXPECT_EQ(figure.status, has(figure.gpus, 3) ? Status::fail : Status::pass);
  }
  for (const Measurement& figure : measured(report, Metric::peer)) {
    EXPECT_NEAR(figure.expected.value(), 373.5, 0.1);
    EXPECT_EQ(figure.status, has(figure.gpus, 5) ? Status::fail : Status::pass);
  }
  const Report by_design = simulate("h100-vm", "--level quick --fault pcie-width:gpu=0,lanes=8");
  EXPECT_EQ(measured(by_design, Metric::gpu_to_host).at(0).status, Status::warn);
}

TEST(AFinding, NamesItsGpuSoThatTheRightOneIsReplaced) {
  const Gpu gpu = simulate("hgx-h100", "--only driver").machine.gpu(5);
  const ScratchFolder folder;
  std::string line = "--simulate hgx-h100 --level quick --fault wrong-sum:gpu=5";
  const Lines files{folder.path("a.txt"), folder.path("a.md"), folder.path("a.html"),
                    folder.path("a.json")};
  for (const std::string& file : files) line += " --output " + file;
  const std::string where = fmt::format("(nvidia-smi {}, {})", gpu.nvml_index.value(), gpu.address);
  const Finished run = run_gpuvet(line, {"CUDA_VISIBLE_DEVICES=5,2"});
  EXPECT_THAT(run.out, HasSubstr("FAIL  GPU 0 " + where));
  EXPECT_THAT(run.out, HasSubstr("wrong results " + where));
  for (const std::string& file : files) {
    for (const std::string& mark : {gpu.uuid, gpu.serial, gpu.part_number, gpu.vbios}) {
      ASSERT_NE(mark, "");
      EXPECT_THAT(contents_of(file), HasSubstr(mark)) << file;
    }
  }
  EXPECT_EQ(report_from_json(contents_of(files.back())).findings.at(0).devices.at(0).module_id, 6);
  const Finished redacted = run_gpuvet(line + " --redact --json", {"CUDA_VISIBLE_DEVICES=5,2"});
  EXPECT_FALSE(contains(redacted.out, gpu.uuid) || contains(redacted.out, gpu.serial));
}

TEST(Quiet, SaysTheVerdictAndClaimsNoSpeedOfPairsThatWereNotTimed) {
  EXPECT_EQ(run_gpuvet("--simulate hgx-h100 --level quick --quiet").out,
            "PASS: simulated: 8 GPUs, quick: no fault found; 40 of the 56 pairs not timed\n");
  EXPECT_THAT(run_gpuvet("--simulate h100-vm --fault no-driver --quiet").out,
              testing::StartsWith("FAIL: "));
}

}  // namespace
}  // namespace gpuvet::test
