#include "plan/scheduler.hpp"

#include <fmt/format.h>

#include <utility>

#include "plan/packing.hpp"
#include "plan/resolve.hpp"

namespace gpuvet::plan {

Scheduler::Scheduler(const Request& asked, const Machine& found)
    : request(asked), machine(found), gpus(distinct_devices(asked)) {}

Step Scheduler::measure(Metric metric, std::vector<int> on, Bytes size, Engine engine) const {
  constexpr Bytes busy_size = mib(16);
  if (busy(on.front()) || busy(on.back())) size = std::min(size, busy_size);
  if (machine.instrumented) size = std::min(size, instrumented_size);
  return {.gpus = std::move(on),
          .metric = metric,
          .engine = engine,
          .bytes = machine.scaled(size).rounded_up({16})};
}

void Scheduler::add_inside(Step step) {
  Lane& lane = inside_[step.gpus.front()];
  lane.push_back(std::move(step));
}

void Scheduler::close_inside_lanes() {
  Round round;
  for (auto& [gpu, lane] : std::exchange(inside_, {})) round.push_back(std::move(lane));
  if (!round.empty()) schedule_.rounds.push_back(std::move(round));
}

void Scheduler::add(const std::vector<Lane>& lanes) {
  for (Round& round : pack(machine, lanes)) add_round(std::move(round));
}

void Scheduler::add_round(Round round) {
  close_inside_lanes();
  schedule_.rounds.push_back(std::move(round));
}

Schedule Scheduler::finish() {
  close_inside_lanes();
  return std::move(schedule_);
}

std::string why_no_access(const Machine& machine, int from, int to) {
  const PeerFacts* facts = machine.find_pair(from, to);
  if (facts == nullptr || !facts->access)
    return "the driver did not say whether it has peer access";
  if (*facts->access) return {};
  return fmt::format("the driver offers no peer access{}",
                     facts->refusal.empty() ? "" : " (" + facts->refusal + ")");
}

}  // namespace gpuvet::plan
