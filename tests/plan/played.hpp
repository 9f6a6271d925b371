#pragma once

// A plan played through against made-up answers.

#include <gmock/gmock.h>

#include "plan/plan.hpp"
#include "plan/resolve.hpp"

namespace gpuvet::plan {

/// H100s, with peer access everywhere, each under a root port of its own.
inline Machine machine_of(int count, bool nvswitch) {
  Machine machine;
  for (int index = 0; index < count; ++index) {
    Gpu gpu{.index = index, .name = "NVIDIA H100 80GB HBM3", .memory = gib(80)};
    gpu.pcie_root = "root" + std::to_string(index);
    gpu.numa_node = index * 2 / count;
    gpu.state.pcie = gpu.pcie_maximum = PcieLink{5, 16};
    if (nvswitch) gpu.nvlinks.emplace(18, NvLink{0, true, 4, Rate{25}, LinkEnd::nvswitch});
    machine.gpus.push_back(gpu);
    for (int to = 0; to < count; ++to) {
      if (to != index) machine.peers.push_back({index, to, true});
    }
  }
  return machine;
}

inline Request request_for(const Machine& machine, Check check, Level level = Level::standard) {
  return resolve({.level = level, .checks = {Check::driver, check}}, {}, machine);
}

struct Played {
  std::vector<Round> rounds;
  Observations seen;
};

/// `answer` stands in for a worker. It hears each step, and whether it runs alone.
inline Played play(const Machine& machine, const Request& request,
                   const std::function<Observations(const Step&, bool)>& answer = {}) {
  Plan plan(request, machine);
  Played played;
  for (Round round; !(round = plan.next()).empty(); played.rounds.push_back(round)) {
    Outcomes outcomes;
    for (const Lane& lane : round) {
      auto& seen = outcomes.emplace_back();
      for (const Step& step : lane) {
        seen.push_back(answer ? answer(step, round.size() == 1) : Observations{});
        if (!seen.back().failures.empty()) break;
      }
    }
    plan.record(outcomes);
  }
  played.seen = plan.finish("");
  std::erase_if(played.seen.skipped, [](const Skip& skip) { return !skip.wanted; });
  return played;
}

inline Observations failing(const Step& step, FailureKind kind, int code = 0) {
  return {.failures = {{.kind = kind, .gpus = step.gpus, .code = code}}};
}

}  // namespace gpuvet::plan
