#include <fmt/format.h>

#include <set>

#include "model/values/text.hpp"
#include "render/groups.hpp"
#include "render/sections/sections.hpp"

namespace gpuvet::render {
namespace {

constexpr double steady_movement = 0.05;

/// The runs of one metric at one size.
struct Runs {
  const Measurement* middle = nullptr;
  double movement = 0;  ///< the range of the runs, over the middle one
  double spread = 0;
  Status worst = Status::unjudged;
};

Runs summarise(Figures runs) {
  std::sort(runs.begin(), runs.end(), [](const Measurement* one, const Measurement* other) {
    return one->value < other->value;
  });
  Runs summary{runs[(runs.size() - 1) / 2]};
  if (summary.middle->value > 0) {
    summary.movement = (runs.back()->value - runs.front()->value) / summary.middle->value;
  }
  for (const Measurement* each : runs) {
    summary.spread = std::max(summary.spread, each->spread);
    summary.worst = std::max(summary.worst, each->status);
  }
  return summary;
}

/// One column of rates.
struct Sweep {
  Metric metric = Metric::peer;
  const Measurement* wire_figure = nullptr;  ///< the figure with the best evidence of its wire
  std::map<Bytes, Runs> sizes = {};
};

std::vector<Sweep> sweeps_of(const Figures& figures) {
  std::vector<Sweep> sweeps;
  for (const Figures& column :
       grouped(figures, [](const Measurement* each) { return series_of(*each); })) {
    Sweep& sweep = sweeps.emplace_back(Sweep{column.front()->metric, best_wire_evidence(column)});
    for (const Figures& runs :
         grouped(column, [](const Measurement* each) { return each->bytes; })) {
      sweep.sizes[runs.front()->bytes] = summarise(runs);
    }
  }
  const auto place = [](const Sweep& sweep) {
    return std::pair(sweep.metric == Metric::staged, sweep.metric);
  };
  std::stable_sort(sweeps.begin(), sweeps.end(),
                   [&](const Sweep& one, const Sweep& other) { return place(one) < place(other); });
  return sweeps;
}

bool is_staged(Metric metric) { return scope_of(metric) == Scope::staged; }

std::string staging_name(Metric metric) {
  return metric == Metric::staged ? "pipelined" : "serial";
}

/// The two lines above a column.
std::pair<std::string, std::string> column_heading(const Sweep& sweep, bool any_pageable) {
  const Measurement& sample = *sweep.wire_figure;
  if (any_pageable && !is_duplex(sweep.metric))
    return {std::string(row_of(sweep.metric).label), sample.pageable ? "pageable" : "pinned"};
  if (check_of(sweep.metric) == Check::pes) {
    return {std::string(row_of(sweep.metric).label),
            sample.scope ? std::string(name_of(*sample.scope)) : "stream"};
  }
  if (is_staged(sweep.metric)) return {"through host (PCIe)", staging_name(sweep.metric)};
  switch (sweep.metric) {
    case Metric::peer:
      return {"direct", wire_name(*sweep.wire_figure)};
    case Metric::peer_duplex:
    case Metric::host_duplex:
      return {"duplex", "sum"};
    case Metric::host_to_gpu:
      return {"host", "to GPU"};
    case Metric::gpu_to_host:
      return {"GPU", "to host"};
    case Metric::memory_copy:
      return {"copy", "read + write"};
    default:
      return {"", std::string(is_collective(sweep.metric) ? row_of(sweep.metric).label
                                                          : name_of(sweep.metric))};
  }
}

/// The columns of one table, and the comparisons between them.
class SweepTable {
 public:
  SweepTable(const Figures& figures, std::uint64_t scale, bool every_speed_up)
      : sweeps_(sweeps_of(figures)), scale_(scale) {
    if (sweeps_.front().metric != Metric::peer) return;
    slower_ = those(sweeps_, [](const Sweep& sweep) { return is_staged(sweep.metric); });
    // The last is the pipelined path, which is the best that PCIe can do.
    if (!every_speed_up && !slower_.empty()) slower_ = {slower_.back()};
  }

  Table table() const {
    Table table{{{Align::right, 7}}, headings(), 2};
    table.columns.resize(sweeps_.size() + slower_.size() + 1,
                         {Align::right, sweeps_.size() > 6 ? 6U : 8U});
    table.columns.push_back({});
    table.columns.push_back({Align::left});
    std::set<Bytes> sizes;
    for (const Sweep& sweep : sweeps_) {
      for (const auto& entry : sweep.sizes) sizes.insert(entry.first);
    }
    for (const Bytes size : sizes) table.rows.push_back(row(size));
    return table;
  }

  Figures largest() const {
    Figures figures;
    for (const Sweep& sweep : sweeps_) figures.push_back(sweep.sizes.rbegin()->second.middle);
    return figures;
  }

 private:
  std::vector<Row> headings() const {
    std::vector<Row> rows{{{}}, {{"size", Tone::faint}}};
    const auto add = [&](const std::string& above, const std::string& below) {
      if (!above.empty() && rows[0].back().text == above) {
        ++rows[0].back().span;
      } else {
        rows[0].push_back({above, Tone::faint});
      }
      rows[1].push_back({below, Tone::faint});
    };
    const bool any_pageable = std::ranges::any_of(
        sweeps_, [](const Sweep& sweep) { return sweep.wire_figure->pageable; });
    for (const Sweep& sweep : sweeps_) std::apply(add, column_heading(sweep, any_pageable));
    for (const Sweep* sweep : slower_)
      slower_.size() == 1 ? add("", "speed-up") : add("speed-up over", staging_name(sweep->metric));
    add("", "spread");
    return rows;
  }

  static const Runs* at(const Sweep& sweep, Bytes size) {
    const auto found = sweep.sizes.find(size);
    return found == sweep.sizes.end() ? nullptr : &found->second;
  }

  Row row(Bytes size) const {
    Row cells{{to_string(size * scale_)}};
    Runs all;
    for (const Sweep& sweep : sweeps_) {
      const Runs* runs = at(sweep, size);
      if (runs == nullptr) {
        cells.push_back({"-", Tone::faint});
        continue;
      }
      const Tone tone = runs->worst >= Status::warn ? status_cell(runs->worst).tone : Tone::plain;
      const double value = runs->middle->value;
      cells.push_back({value < 0.01 ? fmt::format("{:.4f}", value) : figure(value), tone});
      all = {nullptr, std::max(all.movement, runs->movement), std::max(all.spread, runs->spread),
             std::max(all.worst, runs->worst)};
    }
    const Runs* direct = at(sweeps_.front(), size);
    for (const Sweep* sweep : slower_) {
      const Runs* staged = at(*sweep, size);
      const bool known = direct != nullptr && staged != nullptr && staged->middle->value > 0;
      cells.push_back({known ? figure(direct->middle->value / staged->middle->value) + "x" : "-"});
    }
    cells.push_back({percent(all.spread), Tone::faint});
    const Cell status =
        all.worst >= Status::warn ? status_cell(all.worst) : Cell{"", Tone::warning};
    const bool moved = all.movement > steady_movement;
    cells.push_back(
        {joined({status.text, moved ? "moved " + percent(all.movement) : ""}), status.tone});
    return cells;
  }

  std::vector<Sweep> sweeps_;
  std::uint64_t scale_;
  std::vector<const Sweep*> slower_;  ///< what the direct path is compared with
};

std::string sweep_convention(const Request& request, const Figures& figures, bool verbose) {
  const auto any = [&](auto test) {
    return std::any_of(figures.begin(), figures.end(),
                       [&](const Measurement* each) { return test(each->metric); });
  };
  const Metric first = figures.front()->metric;
  std::string unit = fmt::format("GB/s, {}.", counting_of(first));
  if (is_duplex(first)) unit = "GB/s, the sum of both directions.";
  if (is_latency(first)) unit = "Microseconds for one call, which is complete before the next.";
  return joined(
      {unit, any(is_duplex) && !is_duplex(first) ? "Duplex is the sum of both directions." : "",
       first == Metric::put
           ? "Many transfers are under way at once. From a kernel, a thread, a warp "
             "or a block makes each call, and one call moves at most 2 KiB."
           : "",
       any([](Metric metric) { return metric == Metric::peer; }) && any(is_staged) && !verbose
           ? "The speed-up is the direct rate over the pipelined one."
           : "",
       any(is_staged) ? "The host path copies to pinned memory and on, over PCIe." : "",
       "Spread is the widest in the row.",
       request.repeat > 1
           ? fmt::format(
                 "Each rate is the middle of {} runs; a row that moved by more than 5% says so.",
                 request.repeat)
           : ""},
      " ");
}

Cell criterion_cell(CriterionStatus status) {
  switch (status) {
    case CriterionStatus::not_applicable:
      return {"n/a", Tone::faint};
    case CriterionStatus::pass:
      return status_cell(Status::pass);
    case CriterionStatus::warn:
      return status_cell(Status::warn);
    case CriterionStatus::fail:
      return status_cell(Status::fail);
    case CriterionStatus::unjudged:
      break;
  }
  return status_cell(Status::unjudged);
}

}  // namespace

std::string sweep_title(const Measurement& first) {
  const std::string gpus = gpus_phrase(first.gpus);
  if (check_of(first.metric) == Check::pes && first.tool.empty()) {
    return fmt::format("NVSHMEM, {}",
                       is_pair(first.gpus)
                           ? fmt::format("GPU {} to GPU {}", first.gpus[0], first.gpus[1])
                           : "two PEs on " + gpus);
  }
  if (scope_of(first.metric) == Scope::host) return "Between the host and " + gpus;
  if (check_of(first.metric) == Check::memory) return "Inside " + gpus;
  if (is_collective(first.metric))
    return fmt::format("NCCL, {} ranks on {}", first.ranks.value_or(0), gpus);
  if (is_between_gpus(first)) return fmt::format("GPU {} to GPU {}", first.gpus[0], first.gpus[1]);
  return gpus + " to itself";
}

std::vector<Figures> rates_by_place(const Report& report) {
  const bool of_pes = has(report.request.paths, Path::nvshmem);
  const Figures rates = those(report.seen.measurements, [&](const Measurement& each) {
    return (of_pes || !is_latency(each.metric)) && !is_way_back(report.request, each);
  });
  return grouped(rates, [&](const Measurement* each) {
    return std::tuple(check_of(each->metric), each->gpus, of_pes && is_duplex(each->metric),
                      is_latency(each->metric));
  });
}

void add_sweeps(Page& page, const Report& report, const Figures& figures) {
  const Measurement& first = *figures.front();
  const SweepTable sweeps(figures, report.machine.scale, page.verbose);
  page.add(sweeps.table());
  page.add(Footnote{sweep_convention(report.request, figures, page.verbose)});
  if (is_collective(first.metric)) add_nccl_setup(page, report);
  if (proves_only_data(first) || row_of(first.metric).judging == Judging::none) return;
  add_link_rates(page, report, sweeps.largest());
}

void add_bandwidth(Page& page, const Report& report) {
  for (const Figures& figures : rates_by_place(report)) {
    const Measurement& first = *figures.front();
    const bool one_engine = first.engine && check_of(first.metric) != Check::pes;
    page.add(Heading{sweep_title(first),
                     one_engine ? fmt::format("by {}", engine_name(*first.engine)) : ""});
    add_sweeps(page, report, figures);
  }
}

void add_way_back(Page& page, const Report& report) {
  const Figures figures = those(report.seen.measurements, [&](const Measurement& each) {
    return is_way_back(report.request, each);
  });
  if (figures.empty()) return;
  page.add(Heading{sweep_title(*figures.front()),
                   "at " + to_string(report.machine.unscaled(figures.front()->bytes))});
  for (const Measurement* each : figures) {
    const Cell status = is_odd(*each) ? status_cell(each->status) : Cell{};
    page.add(Line{
        {{fmt::format("  {}: {} GB/s", row_of(each->metric).label, figure(each->value))}, status}});
  }
}

void add_criteria(Page& page, const Report& report) {
  if (!report.criteria.empty()) page.add(Heading{"Criteria"});
  for (const Criterion& each : report.criteria)
    page.add(Outcome{criterion_cell(each.status), each.detail, std::string(name_of(each.name))});
}

}  // namespace gpuvet::render
