#include "evidence.hpp"

#include <fmt/format.h>

#include <utility>

#include "model/topology.hpp"

namespace gpuvet::judge::test {
namespace {

struct Kind {
  const char* name;
  PcieLink link;
  double memory;
  double host;
};

std::string address_of(int gpu) { return fmt::format("0000:{:02x}:00.0", 16 + gpu); }

Measurement checked(Metric metric, std::vector<int> gpus, double value) {
  Measurement made = figure(metric, std::move(gpus), value);
  made.engine = Engine::copy;
  made.bytes = gib(1);
  made.verified = true;
  return made;
}

Evidence lone_gpus(const Kind& kind, int count) {
  Evidence run;
  run.machine.virtual_machine = false;
  for (int index = 0; index < count; ++index) {
    Gpu gpu{.index = index, .name = kind.name, .address = address_of(index)};
    gpu.max_sm_clock_mhz = 1980;
    gpu.pcie_maximum = kind.link;
    gpu.pcie_root = fmt::format("pci0000:{:02x}", index);
    gpu.nvlinks.emplace();
    gpu.state = {
        .gpu = index, .pcie = PcieLink{1, 16}, .slowdowns = slowdown::idle, .performance_state = 8};
    gpu.state.pcie_path = {{fmt::format("port{}", index), kind.link, kind.link},
                           {fmt::format("root{}", index), kind.link, kind.link}};
    gpu.state.errors = {5, 5, 5, 0, 0, 0};
    for (const Moment moment : {Moment::memory_load, Moment::host_load, Moment::after}) {
      GpuState& state = run.seen.states.emplace_back(gpu.state);
      state.moment = moment;
      state.pcie = kind.link;
      state.slowdowns = 0;
      state.performance_state = 0;
      state.sm_clock_mhz = 1980;
    }
    run.machine.gpus.push_back(gpu);
    run.request.devices.push_back(index);
    run.seen.measurements.push_back(checked(Metric::memory_copy, {index}, kind.memory));
    run.seen.measurements.push_back(checked(Metric::host_to_gpu, {index}, kind.host));
    run.seen.measurements.push_back(checked(Metric::gpu_to_host, {index}, kind.host));
  }
  return run;
}

void add_pairs(Evidence& run, double nvlink, double pcie) {
  const int count = static_cast<int>(run.machine.gpus.size());
  for (int from = 0; from < count; ++from) {
    for (int to = 0; to < count; ++to) {
      if (from == to) continue;
      run.machine.peers.push_back({from, to, true});
      const bool linked = route_between(run.machine, from, to).nvlinks > 0;
      Measurement push = checked(Metric::peer, {from, to}, linked ? nvlink : pcie);
      Measurement pull = push;
      push.traffic = {
          {.gpu = from, .nvlink_sent = linked ? 1.0 : 0.0, .pcie_sent = linked ? 0.01 : 1.1}};
      pull.engine = Engine::sm;
      pull.direction = Direction::pull;
      pull.value *= 0.9;
      run.seen.measurements.push_back(push);
      run.seen.measurements.push_back(pull);
    }
  }
}

}  // namespace

Evidence switched_run(int gpus) {
  Evidence run = lone_gpus({"NVIDIA H100 80GB HBM3", {5, 16}, 2996, 55.3}, gpus);
  for (Gpu& gpu : run.machine.gpus) {
    for (int link = 0; link < 18; ++link)
      gpu.nvlinks->push_back({link, true, 4, Rate{26.562}, LinkEnd::nvswitch});
  }
  add_pairs(run, 372, 0);
  return run;
}

Evidence pcie_run(int gpus) {
  Evidence run = lone_gpus({"NVIDIA RTX 6000 Ada Generation", {4, 16}, 800, 25.5}, gpus);
  add_pairs(run, 0, 26.3);
  return run;
}

Evidence bridged_run() {
  Evidence run = lone_gpus({"NVIDIA A100 80GB PCIe", {4, 16}, 1680, 25.5}, 4);
  for (Gpu& gpu : run.machine.gpus) {
    for (int link = 0; link < 12; ++link) {
      gpu.nvlinks->push_back({link, true, 3, Rate{25}, LinkEnd::gpu, address_of(gpu.index ^ 1)});
    }
  }
  add_pairs(run, 274, 22);
  return run;
}

Evidence imported(const std::string& name, int gpus, std::vector<Measurement> figures) {
  Evidence evidence;
  evidence.request.command = Command::explain;
  for (int index = 0; index < gpus; ++index)
    evidence.machine.gpus.push_back({.index = index, .name = name});
  evidence.seen.measurements = std::move(figures);
  return evidence;
}

Measurement figure(Metric metric, std::vector<int> gpus, double value) {
  return {.metric = metric, .gpus = std::move(gpus), .value = value};
}

Gpu& gpu_of(Evidence& evidence, int gpu) {
  return evidence.machine.gpus.at(static_cast<std::size_t>(gpu));
}

GpuState& state_of(Evidence& evidence, int gpu, Moment moment) {
  for (GpuState& state : evidence.seen.states) {
    if (state.gpu == gpu && state.moment == moment) return state;
  }
  return gpu_of(evidence, gpu).state;
}

void slow_down(Evidence& evidence, Check check, const std::vector<int>& gpus, double factor) {
  for (Measurement& each : evidence.seen.measurements) {
    if (check_of(each.metric) == check && each.gpus == gpus) each.value *= factor;
  }
}

void change_pairs_of(Evidence& evidence, int gpu, const std::function<void(Measurement&)>& change) {
  for (Measurement& each : evidence.seen.measurements) {
    if (each.gpus.size() == 2 && has(each.gpus, gpu)) change(each);
  }
}

void retrain(Evidence& evidence, int gpu, PcieLink link) {
  GpuState& state = state_of(evidence, gpu, Moment::host_load);
  slow_down(evidence, Check::host_link, {gpu}, nominal_rate(link) / nominal_rate(*state.pcie));
  state.pcie = link;
}

void drop_nvlinks(Evidence& evidence, int gpu, int count) {
  auto& links = *gpu_of(evidence, gpu).nvlinks;
  std::for_each(links.end() - count, links.end(), [](NvLink& link) { link = {link.index}; });
}

void corrupt(Evidence& evidence, Check check, const std::vector<int>& gpus) {
  std::erase_if(evidence.seen.measurements, [&](const Measurement& each) {
    return check_of(each.metric) == check && each.gpus == gpus;
  });
  evidence.seen.defects.push_back(
      {.check = check, .gpus = gpus, .bad_words = 3, .words = 1024, .first = {{Bytes{64}, 0x20}}});
}

void stage(Measurement& figure) {
  figure.value = 12;
  for (Traffic& end : figure.traffic) end = {.gpu = end.gpu, .nvlink_sent = 0, .pcie_sent = 1.09};
}

std::vector<std::string> alarms(const Report& report) {
  std::vector<std::string> lines;
  for (const Finding& finding : report.findings) {
    if (finding.severity == Severity::info) continue;
    std::string line = fmt::format("{} {}", name_of(finding.severity), name_of(finding.code));
    const char* separator = " ";
    for (const int gpu : finding.gpus) line += std::exchange(separator, ",") + std::to_string(gpu);
    lines.push_back(line);
  }
  std::sort(lines.begin(), lines.end());
  return lines;
}

void expect_scenarios(const std::vector<Scenario>& scenarios) {
  for (const Scenario& scenario : scenarios) {
    SCOPED_TRACE(scenario.name);
    Evidence evidence = scenario.evidence;
    if (scenario.spoil) scenario.spoil(evidence);
    const Report report = assess(evidence);
    EXPECT_EQ(name_of(report.verdict), name_of(scenario.verdict)) << report.summary;
    EXPECT_EQ(alarms(report), scenario.alarms);
    EXPECT_LE(report.summary.size(), 80U);
    std::string words = report.summary;
    for (const Finding& finding : report.findings) {
      EXPECT_FALSE(finding.evidence.empty() || finding.cause.empty() || finding.fix.empty());
      if (&finding == &report.findings.front()) words = finding.evidence + " " + finding.cause;
    }
    EXPECT_THAT(words, testing::HasSubstr(scenario.says));
  }
}

}  // namespace gpuvet::judge::test
