#include "fleet/rates.hpp"

#include "judge/wording.hpp"
#include "model/topology.hpp"

namespace gpuvet::fleet {

std::optional<int> nvlinks_of(const Machine& machine) {
  int links = 0;
  for (const Gpu& gpu : machine.gpus) {
    if (!gpu.nvlinks && !was_asked(gpu)) return std::nullopt;
    links += active_nvlinks(gpu);
  }
  return links;
}

std::string state_fastest_pair(const Report& report, std::string_view whose) {
  const double fastest = report.digest.value().fastest_pair;
  if (fastest == 0) return {};
  return fmt::format(" {} fastest copy between GPUs runs at {} GB/s.", whose, judge::gbps(fastest));
}

std::string name_kind(const RateKind& kind) {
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
