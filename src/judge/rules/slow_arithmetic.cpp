#include <fmt/ranges.h>

#include "expect/arithmetic.hpp"
#include "judge/rules.hpp"
#include "judge/setup.hpp"

namespace gpuvet::judge {
namespace {

/// The clock that the siblings' same figure was taken at, or else the GPU's highest.
int usual_clock(const Inquiry& inquiry, const Gpu& gpu, const Reading& reading) {
  if (reading.expected.reference != Reference::siblings) return gpu.max_sm_clock_mhz.value_or(0);
  int clock = 0;
  for (const Measurement& other : inquiry.seen().measurements) {
    if (series_of(other) == series_of(*reading.figure))
      clock = std::max(clock, other.sm_clock_mhz.value_or(0));
  }
  return clock;
}

std::vector<Cause> low_clock_causes(const Inquiry& inquiry) {
  return {
      {"Its clock is held low, and the driver reports no power cap.",
       "look for a locked or an application clock in `nvidia-smi -q -d CLOCK`, and reset it with "
       "`sudo nvidia-smi -rgc` and `-rac`.",
       Confidence::likely},
      {"Its power supply sags under load.",
       owners_fix(inquiry, "check its power cables and the BMC's event log.")}};
}

std::vector<Cause> slow_arithmetic_causes(const Inquiry& inquiry, const Gpu& gpu,
                                          const Reading& reading) {
  const Measurement& figure = *reading.figure;
  const Cause shared{"Another process is taking turns on the GPU.",
                     "look at `nvidia-smi` on the host, and run again."};
  // The clock accounts for the shortfall when it makes up half of it or more.
  const double clock_share =
      figure.sm_clock_mhz.value_or(0) / std::max(1.0, 1.0 * usual_clock(inquiry, gpu, reading));
  const bool held_to_own_clock =
      reading.expected.reference == Reference::model &&
      (figure.metric == Metric::tensor || expect::is_power_capped(figure));
  if (held_to_own_clock || clock_share > (1 + reading.share()) / 2) return {shared};

  if ((figure.slowdowns.value_or(0) & (slowdown::software_thermal | slowdown::hardware_thermal)) !=
      0) {
    return {{"The GPU is too hot, and lowers its clock.",
             owners_fix(inquiry, "check its fans, its airflow or coolant, and its heat sink."),
             Confidence::confirmed}};
  }
  if (expect::is_power_capped(figure)) {
    return {{"It reaches its power limit at a lower clock than its siblings do.",
             "compare `nvidia-smi -q -d POWER,TEMPERATURE` under load with a sibling's.",
             Confidence::confirmed}};
  }
  return low_clock_causes(inquiry);
}

/// With no rate to go by, the clock still tells. A graphics card never reaches its highest, but
/// without a power cap it passes half of it.
void find_low_clock(Inquiry& inquiry, const Gpu& gpu) {
  std::optional<int> fastest;
  for (const Measurement& figure : inquiry.seen().measurements) {
    if (!figure.type || figure.gpus != std::vector{gpu.index}) continue;
    if (expect::is_power_capped(figure)) return;
    fastest = std::max(fastest, figure.sm_clock_mhz);
  }
  if (!fastest || *fastest * 2 >= gpu.max_sm_clock_mhz.value_or(0) ||
      inquiry.machine().instrumented || is_busy(gpu) ||
      inquiry.explained(Code::compute_slow, gpu.index)) {
    return;
  }
  const std::string evidence =
      fmt::format("Under a load of arithmetic its SMs run at {} MHz at most, of {}.", *fastest,
                  *gpu.max_sm_clock_mhz);
  inquiry.add(Code::compute_slow,
              with_causes(falling_short({Reference::model, {}, true}, {gpu.index}, evidence),
                          low_clock_causes(inquiry)));
}

void note_rates_without_a_model(Inquiry& inquiry) {
  std::vector<std::string_view> types;
  for (const Measurement& figure : inquiry.seen().measurements) {
    if (figure.type && !figure.expected && !has(types, name_of(*figure.type)))
      types.push_back(name_of(*figure.type));
  }
  if (types.empty()) return;
  inquiry.note(
      fmt::format("There is no rate to expect of this GPU in {}. Such a rate is held only against "
                  "like GPUs, which takes {} of them.",
                  fmt::join(types, ", "), expect::fewest_siblings + 1));
}

}  // namespace

void find_slow_arithmetic(Inquiry& inquiry) {
  note_rates_without_a_model(inquiry);
  for (const Profile* profile : inquiry.checked()) {
    const Gpu& gpu = *profile->gpu;
    const Reading* reading = inquiry.worst_reading(gpu.index, Check::compute);
    if (reading == nullptr || !reading->slow()) {
      find_low_clock(inquiry, gpu);
      continue;
    }
    if (inquiry.explained(Code::compute_slow, gpu.index, reading->severity())) continue;
    std::string evidence = state_shortfall(*reading);
    if (const auto clock = reading->figure->sm_clock_mhz)
      evidence += fmt::format(" Its SMs ran at {} MHz.", *clock);
    inquiry.add(Code::compute_slow,
                with_causes(reading->finding({gpu.index}, evidence),
                            after_setup(inquiry, *reading->figure,
                                        slow_arithmetic_causes(inquiry, gpu, *reading))));
  }
}

}  // namespace gpuvet::judge
