#include "judge/errors.hpp"
#include "judge/rules.hpp"
#include "judge/summary.hpp"
#include "judge/wording.hpp"

namespace gpuvet::judge {

void find_unready_fabric(Inquiry& inquiry) {
  if (inquiry.found(Code::fabric_not_ready)) return;
  constexpr std::array unready{Fabric::not_started, Fabric::in_progress, Fabric::failed};
  std::vector<int> gpus;
  Fabric worst = Fabric::not_started;
  for (const Profile* profile : inquiry.checked()) {
    if (!has(unready, profile->gpu->fabric)) continue;
    gpus.push_back(profile->gpu->index);
    worst = std::max(worst, profile->gpu->fabric);
  }
  // A lone GPU on which CUDA runs has no need of a fabric.
  const bool cuda_ran = shows_checked_data(inquiry.seen()) ||
                        !inquiry.seen().measurements.empty() ||
                        (!inquiry.imported() && inquiry.seen().failures.empty());
  if (gpus.empty() || (cuda_ran && inquiry.machine().gpus.size() == 1)) return;
  const bool stuck = worst == Fabric::failed || (worst == Fabric::in_progress && !cuda_ran);
  inquiry.add(Code::fabric_not_ready,
              with_causes({.severity = stuck ? Severity::fail : Severity::warn,
                           .gpus = gpus,
                           .evidence = fmt::format("The state of the NVLink fabric is '{}'.",
                                                   name_of(worst))},
                          {cause_of(*find_cuda_error(802), Confidence::likely)}));
}

void find_degraded_fabric(Inquiry& inquiry) {
  struct Flag {
    unsigned shift;  ///< of two bits, which are 1 for true
    Severity severity;
    std::string_view meaning;
  };
  constexpr auto flags =
      std::to_array<Flag>({{0, Severity::fail, "its bandwidth is degraded"},
                           {4, Severity::fail, "a route is unhealthy"},
                           {2, Severity::warn, "routes are being recovered"},
                           {6, Severity::warn, "it is recovering from a time-out"}});
  const Cause cause{"A link, a switch or the fabric manager's set-up is at fault.",
                    "read the fabric manager's log, then reset the GPUs and restart "
                    "nvidia-fabricmanager. If it stays, have the board or the rack serviced.",
                    Confidence::likely};
  std::map<std::uint32_t, std::vector<int>> cliques;
  for (const Profile* profile : inquiry.checked()) {
    const int gpu = profile->gpu->index;
    const GpuHealth health = inquiry.health(gpu);
    if (health.fabric_clique) cliques[*health.fabric_clique].push_back(gpu);
    const std::uint32_t mask = health.fabric_mask.value_or(0);
    const auto* const flag = std::ranges::find_if(
        flags, [&](const Flag& each) { return (mask >> each.shift & 3U) == 1; });
    const bool misconfigured = (mask >> 8U & 0xFU) > 1;
    if ((flag == flags.end() && !misconfigured) || inquiry.explained(Code::fabric_degraded, gpu))
      continue;
    inquiry.add(Code::fabric_degraded,
                with_causes({.severity = misconfigured ? Severity::fail : flag->severity,
                             .gpus = {gpu},
                             .evidence = fmt::format(
                                 "The fabric's health mask is {:#x}: {}.", mask,
                                 misconfigured ? "it is wrongly configured" : flag->meaning)},
                            {cause}));
  }
  if (cliques.size() < 2) return;
  const std::vector<int> apart = std::ranges::min_element(cliques, {}, [](const auto& clique) {
                                   return clique.second.size();
                                 })->second;
  inquiry.add(
      Code::fabric_degraded,
      with_causes(
          {.severity = Severity::warn,
           .gpus = apart,
           .evidence = fmt::format(
               "The GPUs are in {} NVLink cliques, and NVLink does not join one clique to another.",
               cliques.size())},
          {{"The fabric is partitioned.",
            "if that is not meant, correct the partitions in the fabric manager.",
            Confidence::likely}}));
}

void find_sleeping_nvlinks(Inquiry& inquiry) {
  // Links wake in far less than a sample's time, and sleep again when traffic stops.
  const auto under_load = [](const GpuState* state) {
    constexpr Rate steady_traffic{100};
    return state->asleep_nvlinks && (state->moment == Moment::peer_load ||
                                     (state->activity && state->activity->nvlink > steady_traffic));
  };
  for (const Profile* profile : inquiry.checked()) {
    const int gpu = profile->gpu->index;
    std::set<int> counts;
    for (const GpuState* state : inquiry.states(gpu)) {
      if (under_load(state)) counts.insert(state->asleep_nvlinks.value_or(0));
    }
    // With all of them asleep, the reading missed the load.
    if (counts.empty() || counts.contains(0) || *counts.begin() >= active_nvlinks(*profile->gpu))
      continue;
    inquiry.add(
        Code::nvlink_slow,
        {.severity = Severity::warn,
         .gpus = {gpu},
         .evidence = fmt::format("{} of its NVLinks stayed asleep under load.", *counts.begin()),
         .cause = "The driver is in a reduced NVLink bandwidth mode.",
         .confidence = Confidence::likely,
         .fix = "if that is not meant, ask for full bandwidth; `nvidia-smi nvlink -gBwMode` shows "
                "the mode."});
  }
}

}  // namespace gpuvet::judge
