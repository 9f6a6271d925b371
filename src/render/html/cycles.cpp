// Charts over time: the cycles of the burn-in, and the samples of `watch`.

#include <set>

#include "render/html/chart.hpp"
#include "render/sections/watch.hpp"

namespace gpuvet::render::web {
namespace {

/// More GPUs than this share one style of line.
constexpr std::size_t most_singled_out = 4;

using TraceOfGpu = std::map<int, Trace>;

void show_traces(Markup& out, Chart chart, const TraceOfGpu& traces,
                 const std::vector<int>& blamed) {
  std::map<int, Curve> curves;
  std::map<int, std::vector<int>> members;

  for (const auto& [gpu, trace] : traces) {
    const auto place = std::find(blamed.begin(), blamed.end(), gpu) - blamed.begin();
    const int style = !has(blamed, gpu)
                          ? 0
                          : (blamed.size() > most_singled_out ? 1 : 1 + static_cast<int>(place));
    curves[style].traces.push_back(trace);
    members[style].push_back(gpu);
  }
  for (auto& [style, curve] : curves) {
    curve.name = gpus_phrase(members[style]);
    chart.curves.push_back(std::move(curve));
  }
  show_chart(out, chart);
}

std::vector<Tick> ticks_of_cycles(const TraceOfGpu& traces) {
  std::set<double> cycles;
  for (const auto& [gpu, trace] : traces) {
    for (const Point& point : trace) cycles.insert(point.x);
  }
  std::vector<Tick> ticks;
  ticks.reserve(cycles.size());
  for (const double cycle : cycles)
    ticks.push_back({cycle, std::to_string(static_cast<long>(cycle))});
  return ticks;
}

std::vector<int> blamed_gpus(const Report& report) {
  std::vector<int> blamed;
  for (const Finding& finding : report.findings) {
    for (const int gpu : finding.gpus) {
      if (finding.severity > Severity::info && !has(blamed, gpu)) blamed.push_back(gpu);
    }
  }
  return blamed;
}

}  // namespace

void show_burn_in(Markup& out, const Report& report) {
  if (!has_own_burn_in(report)) return;
  Transcript table;
  add_burn_in(table.page(), report);
  if (table.empty()) return;

  constexpr auto titles = names("Tensor load", "Memory patterns", "All links at once",
                                "Temperature", "SM clock", "Power");
  constexpr auto units = names("TFLOP/s", "GB/s", "GB/s", "°C", "MHz", "W");
  constexpr std::array metrics{Metric::matmul, Metric::pattern_march, Metric::all_links};
  std::array<TraceOfGpu, titles.size()> traces;
  for (const Measurement& each : report.seen.measurements) {
    for (std::size_t at = 0; at < metrics.size(); ++at) {
      if (each.metric == metrics[at] && !each.gpus.empty())
        traces[at][each.gpus.front()].push_back({each.run + 1.0, each.value, each.status});
    }
  }
  for (const GpuState& state : report.seen.states) {
    const std::array<std::optional<double>, 3> facts{state.temperature_c, state.sm_clock_mhz,
                                                     state.power_w};
    for (std::size_t at = 0; at < facts.size(); ++at) {
      if (state.cycle && facts[at])
        traces[metrics.size() + at][state.gpu].push_back({*state.cycle + 1.0, *facts[at]});
    }
  }
  const std::string across = "cycle, of " + figure(report.request.duration.count()) + " s in all";
  out.add("<div class='columns thirds'>");
  for (std::size_t at = 0; at < titles.size(); ++at) {
    show_traces(
        out,
        {std::string(titles[at]), std::string(units[at]), across, ticks_of_cycles(traces[at]), {}},
        traces[at], blamed_gpus(report));
  }
  out.add("</div><details><summary>The figures, and what was checked</summary>");
  table.show(out);
  out.add("</details>\n");
}

void show_watch(Markup& out, const Report& report) {
  Transcript table;
  add_watch(table.page(), report);
  if (table.empty()) return;
  std::set<Seconds> times;
  for (const GpuState& state : report.seen.states) times.insert(state.seconds.value_or(Seconds{}));
  times.erase(Seconds{});
  if (times.empty()) return;
  const double span = std::max(1.0, (*times.rbegin() - *times.begin()).count());
  std::vector<Tick> ticks;
  for (const double share : {0.0, 0.25, 0.5, 0.75, 1.0})
    ticks.push_back({span * share, figure(span * share)});
  out.add("<div class='columns thirds'>");
  for (const Sampled& fact : sampled_facts()) {
    TraceOfGpu traces;
    for (const GpuState& state : report.seen.states) {
      const auto value = fact.of(state);
      if (state.moment == Moment::watch && state.seconds && value)
        traces[state.gpu].push_back({(*state.seconds - *times.begin()).count(), *value});
    }
    show_traces(out, {std::string(fact.title), std::string(fact.unit), "seconds", ticks, {}},
                traces, blamed_gpus(report));
  }
  out.add("</div>\n");
  table.show(out);
}

}  // namespace gpuvet::render::web
