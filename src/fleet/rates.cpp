#include "fleet/rates.hpp"

#include <cmath>

#include "judge/wording.hpp"
#include "model/topology.hpp"
#include "model/values/statistics.hpp"

namespace gpuvet::fleet {
namespace {

bool is_comparable(const Measurement& figure, const std::vector<int>& busy) {
  const auto is_busy_gpu = [&](int gpu) { return has(busy, gpu); };
  const MetricRow& row = row_of(figure.metric);
  // The judge only shows these for want of a rate to expect, but like machines agree on them.
  const bool steady = row.sweeps || (is_known(row.id) && row.unit == teraflops);
  return (steady || figure.status != Status::info) &&
         (row.unit == gigabytes_a_second || row.unit == teraflops) && !figure.all_at_once &&
         !figure.undersized && std::isfinite(figure.value) && figure.value >= 0 &&
         std::none_of(figure.gpus.begin(), figure.gpus.end(), is_busy_gpu);
}

Kind kind_of(const Measurement& figure, const Report& report) {
  const bool sweep = row_of(figure.metric).sweeps;
  return {series_of(figure), sweep ? Bytes{} : figure.bytes,
          sweep ? std::optional(report.request.level) : std::nullopt,
          figure.gpus.size() == 2 && figure.gpus[0] == figure.gpus[1]};
}

}  // namespace

Rates rates_of(const Report& report) {
  if (report.machine.instrumented) return {};
  std::vector<int> busy;
  for (const Gpu& gpu : report.machine.gpus) {
    if (is_busy(gpu)) busy.push_back(gpu.index);
  }
  std::map<Kind, std::map<std::vector<int>, std::vector<Figure>>> repeats;
  for (const Measurement& figure : report.seen.measurements) {
    if (!is_comparable(figure, busy)) continue;
    repeats[kind_of(figure, report)][figure.gpus].push_back(
        {figure.value, std::clamp(figure.spread, 0.0, 1.0), figure.expected.value_or(0)});
  }
  Rates rates;
  for (auto& [kind, places] : repeats) {
    auto& figures = rates[kind];
    for (auto& [gpus, taken] : places) {
      figures[gpus] = middle_item(std::move(taken),
                                  [](Figure one, Figure other) { return one.value < other.value; });
    }
  }
  return rates;
}

std::optional<int> nvlinks_of(const Machine& machine) {
  int links = 0;
  for (const Gpu& gpu : machine.gpus) {
    if (!gpu.nvlinks && !was_asked(gpu)) return std::nullopt;
    links += active_nvlinks(gpu);
  }
  return links;
}

std::string state_fastest_pair(const Report& report, std::string_view whose) {
  double fastest = 0;
  for (const Measurement& figure : report.seen.measurements) {
    if (figure.metric == Metric::peer || figure.metric == Metric::staged)
      fastest = std::max(fastest, figure.value);
  }
  if (fastest == 0) return {};
  return fmt::format(" {} fastest copy between GPUs runs at {} GB/s.", whose, judge::gbps(fastest));
}

std::string name_kind(const Kind& kind) {
  const Series& series = kind.series;
  std::string name(name_of(series.metric));
  if (series.direction) name.append(" ").append(name_of(*series.direction));
  if (series.type) name.append(" ").append(name_of(*series.type));
  const bool chosen = !row_of(series.metric).one_engine && !kind.level && series.variant.empty();
  if (series.engine && chosen) name += ", " + std::string(engine_name(*series.engine));
  for (const std::string_view part : {series.variant, series.tool}) {
    if (!part.empty()) name.append(", ").append(part);
  }
  return name + (kind.one_gpu ? ", inside one GPU" : "");
}

double natural_variation(Metric metric) {
  // Under a power limit each chip settles at a clock of its own.
  if (unit_of(metric) == teraflops) return 0.15;
  const MetricRow& row = row_of(metric);
  return row.scope == Scope::gpu && row.judging != Judging::none ? 0.05 : 0.08;
}

Severity severity_of(double shortfall) {
  return shortfall >= 0.3 ? Severity::fail : Severity::warn;
}

}  // namespace gpuvet::fleet
