#include <fmt/format.h>

#include <functional>

#include "model/values/text.hpp"
#include "render/sections/sections.hpp"

namespace gpuvet::render {
namespace {

constexpr std::size_t most_cycles = 12;

/// A row a GPU, and a column a cycle.
class Series {
 public:
  void put(int gpu, int cycle, Cell cell) {
    const auto column = static_cast<std::size_t>(cycle);
    if (column >= most_cycles) return;
    Row& row = rows_[gpu];
    row.resize(std::max(row.size(), column + 1));
    row[column] = std::move(cell);
  }

  void add_to(Table& table, std::string name) const {
    for (const auto& [gpu, cells] : rows_) {
      Row row{{"  " + name}, {std::to_string(gpu)}};
      row.insert(row.end(), cells.begin(), cells.end());
      table.rows.push_back(std::move(row));
      name.clear();
    }
  }

 private:
  std::map<int, Row> rows_;
};

Series rates_of(const Report& report, Metric metric) {
  Series series;
  for (const Measurement& each : report.seen.measurements) {
    if (each.metric != metric || each.gpus.empty()) continue;
    series.put(each.gpus.front(), each.run,
               is_odd(each) ? Cell{'[' + figure(each.value) + ']', status_cell(each.status).tone}
                            : Cell{figure(each.value)});
  }
  return series;
}

using Fact = std::function<std::optional<double>(const GpuState&, const Gpu&)>;

Series facts_of(const Report& report, const Fact& fact) {
  Series series;
  for (const GpuState& state : report.seen.states) {
    const Gpu* gpu = report.machine.find(state.gpu);
    const auto value = state.cycle && gpu != nullptr ? fact(state, *gpu) : std::nullopt;
    if (value) series.put(state.gpu, *state.cycle, {fmt::format("{:.0f}", *value)});
  }
  return series;
}

std::optional<double> power_share(const GpuState& state, const Gpu& gpu) {
  if (!state.power_w || !gpu.power_limit_w) return std::nullopt;
  return *state.power_w / *gpu.power_limit_w * 100;
}

std::optional<double> new_errors(const GpuState& state, const Gpu& gpu) {
  std::optional<double> sum;
  for (const auto counter : {&ErrorCounts::pcie_replays, &ErrorCounts::nvlink_replays,
                             &ErrorCounts::nvlink_crc, &ErrorCounts::nvlink_recoveries,
                             &ErrorCounts::ecc_corrected, &ErrorCounts::ecc_uncorrected}) {
    const auto &now = state.errors.*counter, &before = gpu.state.errors.*counter;
    if (now && before) sum = sum.value_or(0) + static_cast<double>(*now - std::min(*now, *before));
  }
  return sum;
}

}  // namespace

bool has_own_burn_in(const Report& report) {
  return report.request.command != Command::explain ||
         std::ranges::any_of(report.seen.states,
                             [](const GpuState& each) { return each.cycle.has_value(); });
}

void add_burn_in(Page& page, const Report& report) {
  Table table{{{Align::left, 0, 0}}, {{page.title("burn-in"), {"GPU", Tone::faint}}}};
  table.columns.resize(2 + most_cycles, {Align::right, 0, 1});
  rates_of(report, Metric::matmul).add_to(table, "tensor TFLOP/s");
  facts_of(report, [](const GpuState& state, const Gpu&) {
    return state.power_w;
  }).add_to(table, "power, W");
  facts_of(report, power_share).add_to(table, "% of its limit");
  facts_of(report, [](const GpuState& state, const Gpu&) {
    return state.temperature_c;
  }).add_to(table, "temperature, C");
  facts_of(report, [](const GpuState& state, const Gpu&) {
    return state.sm_clock_mhz;
  }).add_to(table, "SM clock, MHz");
  rates_of(report, Metric::pattern_march).add_to(table, "patterns, GB/s");
  rates_of(report, Metric::all_links).add_to(table, "all links, GB/s");
  facts_of(report, new_errors).add_to(table, "errors so far");
  std::size_t cycles = 0;
  for (const Row& row : table.rows) cycles = std::max(cycles, row.size() - 2);
  for (std::size_t cycle = 1; cycle <= cycles; ++cycle) {
    table.rows.front().push_back({std::to_string(cycle), Tone::faint});
  }
  if (cycles > 0) {
    page.gap();
    page.table(table);
  }
  add_proofs(page, report, Check::burn_in);
  if (cycles == 0) return;
  page.footnote(
      fmt::format("A column is a cycle, of {:g} s in all; [n] counts against the GPU. Power, "
                  "temperature and clock "
                  "are read under the tensor load. Patterns count read + write. All links is the "
                  "sum of a GPU's "
                  "copies to and from the host and to one peer.",
                  report.request.duration.count()));
}

}  // namespace gpuvet::render
