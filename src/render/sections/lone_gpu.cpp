// What someone who has rented or bought one card wants to know first.

#include <fmt/format.h>

#include "model/values/text.hpp"
#include "render/sections/sections.hpp"

namespace gpuvet::render {
namespace {

/// "memory 103%", by the judged rate of that check that is furthest behind.
std::string share_phrase(const Report& report, Check check, std::string_view name) {
  std::optional<double> lowest;
  bool measured = false;
  for (const Measurement& each : report.seen.measurements) {
    if (check_of(each.metric) != check) continue;
    measured = true;
    if (each.status < Status::pass || each.expected.value_or(0) <= 0) continue;
    const double share = each.value / *each.expected;
    lowest = std::min(lowest.value_or(share), share);
  }
  if (!measured) return {};
  return fmt::format("{} {}", name, lowest ? percent(*lowest) : "not judged");
}

/// The header gives the limit, so this is only for one that is not the default.
std::string power_phrase(const Gpu& gpu) {
  const double usual = gpu.default_power_limit_w.value_or(0);
  const double limit = gpu.power_limit_w.value_or(usual);
  if (usual <= 0 || limit == usual) return {};
  return fmt::format("{:.0f} W, {} of its default", limit, percent(limit / usual));
}

std::string heat_phrase(const Report& report) {
  std::optional<int> temperature;
  std::optional<int> fan;
  for (const GpuState& state : report.seen.states) {
    if (state.moment != Moment::tensor_load) continue;
    temperature = std::max(temperature, state.temperature_c);
    fan = std::max(fan, state.fan_percent);
  }
  if (!temperature) return {};
  return fmt::format("up to {} C, {}", *temperature,
                     fan ? fmt::format("with the fan at {}%", *fan) : "and it shows no fan");
}

}  // namespace

bool checks_one_gpu(const Report& report) {
  return report.request.command == Command::check && gpus_used(report).size() == 1;
}

void add_lone_gpu(Page& page, const Report& report) {
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) page.add(Fact{{name}, {value}});
  };
  const std::string shares = joined({share_phrase(report, Check::memory, "memory"),
                                     share_phrase(report, Check::compute, "arithmetic"),
                                     share_phrase(report, Check::host_link, "host link")});
  add("Speed", contains(shares, "%") ? shares + ", where a healthy one has 100%" : shares);
  add("Power limit", power_phrase(*gpus_used(report).front()));
  add("Under load", heat_phrase(report));
}

}  // namespace gpuvet::render
