#include "expect/siblings.hpp"

#include "expect/arithmetic.hpp"
#include "expect/policy.hpp"

namespace gpuvet::expect {
namespace {

bool has_siblings_to_match(const Machine& machine, const Measurement& figure) {
  const auto idle = [&](int index) {
    const Gpu* gpu = machine.find(index);
    return gpu != nullptr && !is_busy(*gpu);
  };
  if (!row_of(figure.metric).steady || figure.all_at_once || figure.gpus.empty() ||
      !std::ranges::all_of(figure.gpus, idle)) {
    return false;
  }
  return scope_of(figure.metric) == Scope::gpu ||
         (is_direct(figure) && route_between(machine, figure.gpus[0], figure.gpus[1]).nvlinks > 0);
}

/// The healthy rate and the nominal one, since an --expect file can give unlike wires one rate.
using Width = std::pair<Rate, Rate>;

/// Wires of another width, and memories of another speed, are no siblings.
Width width_of(const RateModel& rate_model, const Measurement& figure) {
  if (unit_of(figure.metric) != gigabytes_a_second) return {};
  const auto designs = rate_model.outlook(figure).designs;
  return designs.empty() ? Width{} : Width{designs.front().healthy, designs.front().nominal};
}

}  // namespace

std::map<std::size_t, Lag> find_laggards(const RateModel& rate_model,
                                         std::span<const Measurement> figures) {
  const Machine& machine = rate_model.machine();
  if (machine.instrumented) return {};
  std::map<std::tuple<Series, Bytes, std::string_view, Width, double>, std::vector<std::size_t>>
      groups;
  for (std::size_t place = 0; place < figures.size(); ++place) {
    const Measurement& figure = figures[place];
    if (!has_siblings_to_match(machine, figure)) continue;
    const Gpu& gpu = machine.gpu(figure.gpus.front());
    // A tensor rate follows the power limit, which has a rule of its own.
    const double watts = figure.metric == Metric::tensor ? gpu.power_limit_w.value_or(0) : 0;
    groups[{series_of(figure), figure.bytes, gpu.name, width_of(rate_model, figure), watts}]
        .push_back(place);
  }
  std::map<std::size_t, Lag> laggards;
  for (auto& [kind, places] : groups) {
    if (places.size() <= fewest_siblings) continue;
    // The median would let slow GPUs vouch for each other once they are half.
    std::ranges::sort(places, {}, [&](std::size_t place) { return figures[place].value; });
    const double usual = figures[places[places.size() * 3 / 4]].value;
    const double best = figures[places.back()].value;
    for (const std::size_t place : places) {
      const auto lags = [&](double rate) {
        const double share = figures[place].value / rate;
        if (is_power_capped(figures[place]) && share >= pass_share) return false;
        return severity_of({Reference::siblings, share}) > Severity::info;
      };
      if (lags(usual)) {
        laggards[place] = {usual, places.size() - 1};
      } else if (lags(best)) {
        laggards[place] = {best, 1, true};
      }
    }
  }
  return laggards;
}

}  // namespace gpuvet::expect
