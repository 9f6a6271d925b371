#include <fmt/format.h>

#include <functional>

#include "model/values/text.hpp"
#include "render/groups.hpp"
#include "render/sections/pairs.hpp"
#include "render/sections/sections.hpp"

namespace gpuvet::render {
namespace {

/// Up to this many figures that warn or fail get a row each. More of them share one row.
constexpr std::size_t most_odd_rows = 4;

bool by_value(const Measurement* one, const Measurement* other) {
  return one->value < other->value;
}

/// Keeps one size of each sweep: the size that was judged worst, or else the largest.
Figures without_smaller_sizes(const Figures& figures) {
  Figures kept;
  const auto key = [](const Measurement* each) {
    return std::tuple(series_of(*each), each->gpus, each->pes, each->nics);
  };
  for (const Figures& sweep : grouped(figures, key)) {
    const auto rank = [](const Measurement* each) { return std::pair(each->status, each->bytes); };
    auto best = rank(sweep.front());
    for (const Measurement* each : sweep) best = std::max(best, rank(each));
    std::copy_if(sweep.begin(), sweep.end(), std::back_inserter(kept),
                 [&](const Measurement* each) { return rank(each) == best; });
  }
  return kept;
}

Row rate_row(const Figures& figures, bool mark_speed_only) {
  const Measurement& first = *figures.front();
  const auto [low, high] = std::minmax_element(figures.begin(), figures.end(), by_value);
  Cell status = status_cell(first.status);
  const Tone tone = is_odd(first) ? status.tone : Tone::plain;
  status.text.insert(0, "  ");
  const double expected = first.expected.value_or(0);
  return {status,
          {row_name(first)},
          {gpus_of_row(figures)},
          {figure_range((*low)->value, (*high)->value), tone},
          {std::string(unit_of(first.metric)), Tone::faint},
          {first.expected ? figure(expected) : ""},
          {expected > 0 && is_odd(first) ? percent((*low)->value / expected) : "", tone},
          {mark_speed_only && is_speed_only(first) ? "speed only" : "", Tone::faint}};
}

void add_rates(Page& page, const std::string& name, const Figures& figures) {
  const bool all_speed_only =
      std::none_of(figures.begin(), figures.end(),
                   [](const Measurement* each) { return each->verified || each->tool.empty(); });
  Table table{.columns = {{Align::left, 6, 0, "Status"},
                          {Align::left, 29, 2, "What"},
                          {Align::left, 8},
                          {Align::right, 9},
                          {Align::left, 4, 1, "unit"},
                          {Align::right, 8},
                          {Align::right, 0, 1, "of expected"}},
              .rows = {head_row({"", "GPU", "measured", "", "expected"})},
              .title = name + (all_speed_only ? " [speed only]" : "")};
  table.rows[0][0].span = 2;
  for (const Figures& alike : rate_rows(figures))
    table.rows.push_back(rate_row(alike, !all_speed_only));
  page.add(table);
}

std::string convention_of(const Measurement& measurement) {
  const MetricRow& row = row_of(measurement.metric);
  if (row.unit != gigabytes_a_second || !is_known(row.id)) return {};
  switch (row.counts) {
    case Counting::both_ways:
      return "Duplex is the sum of both directions.";
    case Counting::read_and_write:
      return "GB/s counts read + write.";
    case Counting::two_reads_and_a_write:
      return "GB/s counts two reads and a write.";
    case Counting::bus_bandwidth:
      return "GB/s is NCCL's bus bandwidth.";
    case Counting::one_way:
      break;
  }
  return "GB/s is one way.";
}

void add_conventions(Page& page, const Figures& figures) {
  std::vector<std::string> remarks;
  const auto remark = [&](const std::string& text) {
    if (!has(remarks, text)) remarks.push_back(text);
  };
  std::optional<double> coverage;
  for (const Measurement* each : figures) {
    remark(convention_of(*each));
    if (each->coverage) coverage = std::min(*each->coverage, coverage.value_or(1));
  }
  if (coverage) remark(fmt::format("The check covered {} of free memory.", percent(*coverage)));
  for (const Measurement* each : figures) {
    if (is_inside_one_gpu(*each)) {
      remark(check_of(each->metric) == Check::pes
                 ? "Where one GPU is named, the PEs share it: the data stays inside one GPU."
                 : "Where one GPU is named, direct copies stay inside one GPU.");
    }
    if (each->status == Status::unjudged) remark("? could not be judged.");
    if (!each->tool.empty()) remark(fmt::format("Source: {}.", each->tool));
  }
  const std::string all = joined(remarks, " ");
  if (!all.empty()) page.add(Footnote{all});
}

/// A report of release 0.1 passes a figure that is all that its degraded link can give.
bool passes_a_degraded_link(const Report& report, const Figures& figures) {
  return std::ranges::any_of(report.findings, [&](const Finding& finding) {
    const auto passes = [&](const Measurement* each) {
      return each->status == Status::pass && (finding.gpus.empty() || each->gpus == finding.gpus);
    };
    return has(std::array{Code::pcie_link_degraded, Code::pcie_upstream_narrow}, finding.code) &&
           is_about_own_machine(report, finding) && std::ranges::any_of(figures, passes);
  });
}

}  // namespace

std::string gpus_of_row(const Figures& figures) {
  const Measurement& first = *figures.front();
  const bool one_of_a_load = first.metric == Metric::peer_together && is_pair(first.gpus);
  if (!one_of_a_load && (is_inside_one_gpu(first) || !is_between_gpus(first))) {
    std::vector<int> gpus;
    for (const Measurement* each : figures)
      gpus.insert(gpus.end(), each->gpus.begin(), each->gpus.end());
    const std::string list = compact_list(gpus);
    return list.size() <= 12 ? list : counted(grouped(gpus, std::identity{}).size(), "GPU");
  }
  const auto pairs = grouped(figures, [](const Measurement* each) { return each->gpus; });
  return pairs.size() == 1 ? ends_phrase(first.gpus, true) : counted(pairs.size(), "pair");
}

std::string row_name(const Measurement& measurement) {
  const bool sized = !measurement.tool.empty() &&
                     measurement.bytes > Bytes{is_latency(measurement.metric) ? 64U : 0U};
  return joined({series_name(measurement), sized ? to_string(measurement.bytes) : ""});
}

std::vector<Check> checks_in(const Report& report) {
  constexpr auto known = every<Check>();
  std::vector<Check> checks(known.begin(), known.end());
  const auto add = [&](Check check) {
    if (!has(checks, check)) checks.push_back(check);
  };
  for (const Measurement& each : report.seen.measurements) add(check_of(each.metric));
  for (const Proof& each : report.seen.proofs) add(each.check);
  for (const Defect& each : report.seen.defects) add(each.check);
  for (const Failure& each : report.seen.failures) add(each.check);
  return checks;
}

Figures figures_of(const Report& report, Check check) {
  const bool cycles_shown = has_own_burn_in(report);
  Figures figures =
      without_smaller_sizes(those(report.seen.measurements, [&](const Measurement& each) {
        // The burn-in's own figures are shown cycle by cycle.
        return check_of(each.metric) == check &&
               (check != Check::burn_in || !is_known(each.metric) || !cycles_shown);
      }));
  std::stable_sort(
      figures.begin(), figures.end(), [](const Measurement* one, const Measurement* other) {
        return std::pair(one->metric, one->direction) < std::pair(other->metric, other->direction);
      });
  return figures;
}

std::vector<Figures> rate_rows(const Figures& figures) {
  const auto kind = [](const Measurement* each) {
    return std::tuple(each->status, each->expected ? figure(*each->expected) : "", row_name(*each),
                      is_inside_one_gpu(*each), each->verified);
  };
  std::vector<Figures> rows;
  for (const Figures& series :
       grouped(figures, [](const Measurement* each) { return series_name(*each); })) {
    for (const Figures& alike : grouped(series, kind)) {
      if (is_odd(*alike.front()) && alike.size() <= most_odd_rows) {
        for (const Measurement* each : alike) rows.push_back({each});
      } else {
        rows.push_back(alike);
      }
    }
  }
  return rows;
}

void add_remarks(Page& page, const Report& report, Check check, const Figures& figures) {
  if (check != Check::burn_in || !has_own_burn_in(report)) add_proofs(page, report, check);
  add_conventions(page, figures);
  if (check == Check::nccl) add_nccl_setup(page, report);
  if (check == Check::host_link && passes_a_degraded_link(report, figures)) {
    page.add(
        Footnote{"Each rate is judged against its link as it runs. The findings judge the link."});
  }
}

void add_check(Page& page, const Report& report, Check check) {
  if (check == Check::burn_in && has_own_burn_in(report)) add_burn_in(page, report);
  const Figures figures = figures_of(report, check);
  Page remarks;
  add_remarks(remarks, report, check, figures);
  if (figures.empty() && remarks.blocks.empty()) return;
  const bool imported_load = check == Check::burn_in && !has_own_burn_in(report);
  const std::string name(imported_load ? "load" : name_of(check));
  if (figures.empty()) {
    page.add(Heading{name});
  } else {
    add_rates(page, name, figures);
  }
  for (Block& block : remarks.blocks) page.add(std::move(block));
  if (check == Check::peer) add_pairs(page, report, figures);
}

void add_checks(Page& page, const Report& report) {
  for (const Check check : checks_in(report)) add_check(page, report, check);
}

}  // namespace gpuvet::render
