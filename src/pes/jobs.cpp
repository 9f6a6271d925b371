#include "pes/jobs.hpp"
#include "model/topology.hpp"

namespace gpuvet::pes {
namespace {

bool reaches(const Machine& machine, int from, int to) {
  const PeerFacts* pair = machine.find_pair(from, to);
  return pair != nullptr && pair->access.value_or(false);
}

std::vector<std::vector<int>> cliques(const Machine& machine, const std::vector<int>& gpus) {
  std::vector<std::vector<int>> groups;
  for (const int gpu : gpus) {
    const auto mutual = [&](int other) {
      return reaches(machine, gpu, other) && reaches(machine, other, gpu);
    };
    const auto home = std::find_if(groups.begin(), groups.end(), [&](const auto& group) {
      // Without a switch, CUDA gives a GPU access to eight peers at most.
      constexpr std::size_t most_without_switch = 8;
      const bool room = group.size() < most_without_switch ||
                        route_between(machine, gpu, group.front()).through_switch;
      return room && std::all_of(group.begin(), group.end(), mutual);
    });
    (home == groups.end() ? groups.emplace_back() : *home).push_back(gpu);
  }
  return groups;
}

}  // namespace

std::vector<Job> form_jobs(const Machine& machine, const std::vector<int>& gpus,
                           std::optional<int> asked) {
  std::vector<int> used = gpus;
  while (asked && !used.empty() && *asked % static_cast<int>(used.size()) != 0) used.pop_back();

  std::vector<Job> jobs;
  int first_pe = 0;
  for (const std::vector<int>& group : cliques(machine, used)) {
    const std::size_t by_default = group.size() == 1 ? 2 : 1;
    const std::size_t each = asked ? static_cast<std::size_t>(*asked) / used.size() : by_default;
    Job& job = jobs.emplace_back(Job{.first_pe = first_pe});
    for (const int gpu : group) job.gpus.insert(job.gpus.end(), each, machine.gpu(gpu));
    first_pe += job.size();
  }
  return jobs;
}

}  // namespace gpuvet::pes
