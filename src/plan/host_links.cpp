#include "plan/host_links.hpp"

#include "expect/expectations.hpp"

namespace gpuvet::plan {

bool loads_all_host_links(const Step& step) {
  return step.all_at_once && check_of(step.metric) == Check::host_link;
}

Step alone(Step step, int gpu) {
  step.gpus = {gpu};
  step.all_at_once = false;
  return step;
}

std::optional<Measurement> own_figure(Measurement at_once, const Machine& machine,
                                      std::span<const GpuState> states) {
  // Far above the line for a pass: `compare` must not take the others' load for a slow link.
  constexpr double full_share = 0.97;
  at_once.all_at_once = false;
  at_once.in_company = true;
  const auto expected = expect::expected_rate(machine, states, at_once);
  if (!expected || at_once.value < expected->healthy.gbps * full_share) return std::nullopt;
  return at_once;
}

}  // namespace gpuvet::plan
