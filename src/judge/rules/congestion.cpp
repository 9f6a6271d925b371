// Holds the peer copies that ran all at once to the same copies alone.

#include "judge/rules.hpp"
#include "judge/wording.hpp"

namespace gpuvet::judge {
namespace {

// NVSwitches are built to carry every link's full rate at once. The margins are wide, because they
// rest on that design and on no measurement of ours.
constexpr double loaded_warn_share = 0.65;
constexpr double loaded_fail_share = 0.4;
/// Of the best of the pairs that are wired alike, without such switches.
constexpr double loaded_like_share = 0.5;

struct LoadedCopy {
  Measurement* figure;
  double alone;
  /// One disturbed sample can lower the median, so it is the best one that must be slow.
  double share() const { return std::max(figure->value, figure->high.value_or(0)) / alone; }
};

/// The best lone copy on the figure's way. The sum of copies to or from one GPU can reach the same.
double lone_rate_for(const Inquiry& inquiry, const Measurement& loaded) {
  double best = 0;
  for (const Measurement& each : inquiry.seen().measurements) {
    if (each.metric != Metric::peer || each.engine != Engine::copy || !is_pair(each.gpus)) continue;
    const int end = each.gpus[loaded.variant == Variant::all_to_one ? 1 : 0];
    if (is_pair(loaded.gpus) ? each.gpus == loaded.gpus : end == loaded.gpus.front())
      best = std::max(best, each.value);
  }
  return best;
}

void hold_to_the_switches(const std::vector<LoadedCopy>& copies) {
  // All pairs are wired alike, so the report shows one rate to expect.
  const double slowest = std::ranges::min_element(copies, {}, &LoadedCopy::alone)->alone;
  for (const LoadedCopy& copy : copies) {
    copy.figure->expected = slowest;
    copy.figure->status = copy.share() < loaded_warn_share ? Status::warn : Status::pass;
    if (copy.share() < loaded_fail_share) copy.figure->status = Status::fail;
  }
}

/// Pairs are alike when they have the same route, and as many GPUs share each end's uplink.
void hold_to_like_pairs(const Inquiry& inquiry, const std::vector<LoadedCopy>& copies) {
  const Machine& machine = inquiry.machine();
  const auto sharing = [&](int gpu) {
    return std::ranges::count_if(inquiry.checked(), [&](const Profile* other) {
      return other->gpu->pcie_root == machine.gpu(gpu).pcie_root;
    });
  };
  std::map<std::tuple<std::string, long, long>, std::vector<LoadedCopy>> kinds;
  for (const LoadedCopy& copy : copies) {
    const std::vector<int>& ends = copy.figure->gpus;
    if (!is_pair(ends)) continue;
    const Route route = route_between(machine, ends[0], ends[1]);
    // A hypervisor can hide which links are shared.
    if (route.nvlinks == 0 &&
        (route.distance == Distance::unknown || machine.virtual_machine != false))
      continue;
    kinds[{route.label(), sharing(ends[0]), sharing(ends[1])}].push_back(copy);
  }
  for (const auto& [kind, alike] : kinds) {
    const double best = std::ranges::max_element(alike, {}, &LoadedCopy::share)->share();
    double fastest = 0;
    for (const LoadedCopy& copy : alike) fastest = std::max(fastest, copy.figure->value);
    for (const LoadedCopy& copy : alike) {
      // A pair that is slow alone keeps more of its rate, and is no faster for that.
      if (copy.share() >= best * loaded_like_share ||
          copy.figure->value >= fastest * loaded_like_share)
        continue;
      copy.figure->expected = copy.alone * best;
      copy.figure->status = Status::warn;
    }
  }
}

}  // namespace

void find_congestion(Inquiry& inquiry) {
  const Machine& machine = inquiry.machine();
  std::vector<LoadedCopy> copies;
  for (Measurement& figure : inquiry.figures()) {
    const auto known = [&](int gpu) { return machine.find(gpu) != nullptr; };
    if (figure.metric != Metric::peer_together || figure.gpus.empty() ||
        !std::ranges::all_of(figure.gpus, known))
      continue;
    if (const double alone = lone_rate_for(inquiry, figure); alone > 0)
      copies.push_back({&figure, alone});
  }
  // A fault of a GPU's own explains its pairs, and any load that it shares with all the others.
  std::erase_if(copies, [&](const LoadedCopy& copy) {
    return is_pair(copy.figure->gpus) ? inquiry.explained(Code::peer_congested, copy.figure->gpus)
                                      : inquiry.explained(Code::peer_congested);
  });
  if (copies.empty() || machine.instrumented) return;
  const std::vector<int>& first = copies.front().figure->gpus;
  const bool switched = is_pair(first) && route_between(machine, first[0], first[1]).through_switch;
  switched ? hold_to_the_switches(copies) : hold_to_like_pairs(inquiry, copies);

  const std::size_t all = copies.size();
  std::erase_if(copies, [](const LoadedCopy& copy) { return !is_odd(*copy.figure); });
  if (copies.empty()) return;
  const LoadedCopy& worst = *std::ranges::min_element(copies, {}, &LoadedCopy::share);
  std::set<int> gpus;
  for (const LoadedCopy& copy : copies)
    gpus.insert(copy.figure->gpus.begin(), copy.figure->gpus.end());
  const std::string evidence = fmt::format(
      "{} of {} loads were slow. The worst, on {}, ran at {} GB/s with the other links busy, and "
      "at {} alone.",
      copies.size(), all, name_gpus(worst.figure->gpus), gbps(worst.figure->value),
      gbps(worst.alone));
  inquiry.add(
      Code::peer_congested,
      with_causes(
          {.severity = worst.figure->status == Status::fail ? Severity::fail : Severity::warn,
           .gpus = {gpus.begin(), gpus.end()},
           .evidence = evidence},
          {switched ? hardware_advice(inquiry, "switches-congested") : advice("unfair-switch")}));
}

}  // namespace gpuvet::judge
