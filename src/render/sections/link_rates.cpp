#include <fmt/format.h>

#include "expect/expectations.hpp"
#include "render/groups.hpp"
#include "render/sections/sections.hpp"

namespace gpuvet::render {
namespace {

constexpr std::size_t rate_indent = 14;

const Measurement* column_of(const Figures& largest, Metric metric) {
  const auto found = std::find_if(largest.begin(), largest.end(),
                                  [&](const Measurement* each) { return each->metric == metric; });
  return found == largest.end() ? nullptr : *found;
}

/// The three rates that people take for one another.
void add_three_rates(Page& page, const Report& report, const Measurement& lead) {
  const auto expectation = expect::expected_rate(report.machine, report.seen.states, lead);
  const std::string way = counting_of(lead.metric);
  const auto add = [&](const std::string& name, double rate, const std::string& meaning) {
    page.hanging({"  " + name}, rate_indent, {fmt::format("{} GB/s, {}", figure(rate), meaning)});
  };
  if (expectation && expectation->advertised && !is_inside_one_gpu(lead) &&
      !is_collective(lead.metric)) {
    add("Advertised", expectation->advertised->gbps, "both directions added together");
  }
  if (expectation) add("Nominal", expectation->nominal.gbps, way + ", before overheads");
  if (lead.expected || expectation) {
    add("Healthy", lead.expected ? *lead.expected : expectation->healthy.gbps,
        way + ", as sound machines measure on large transfers");
  } else {
    page.hanging({"  Healthy"}, rate_indent, {"unknown for this hardware"});
  }
}

std::string speed_up_judgement(const Measurement& direct, const Measurement& staged) {
  if (is_inside_one_gpu(direct))
    return "It says nothing of a link: the direct copy stays inside one GPU.";
  if (!direct.expected || !staged.expected || *staged.expected <= 0)
    return "What this hardware should give is unknown.";
  const double expected = *direct.expected / *staged.expected;
  const std::string about = fmt::format("(about {}x)", figure(expected));
  if (is_odd(direct))
    return "The direct path is too slow for what this hardware should give " + about + ".";
  if (direct.status != Status::pass)
    return "Not judged against what large transfers should give " + about + ".";
  // The direct rate passed, so a speed-up far from the expected one is the host path's doing.
  const double share = direct.value / staged.value / expected;
  if (share > 1.25)
    return "More than this hardware should give " + about + ", because the host path is slow.";
  if (share < 0.8) return "Less than expected " + about + ", only because the host path is fast.";
  return "That is what this hardware should give " + about + ".";
}

}  // namespace

void add_link_rates(Page& page, const Report& report, const Figures& largest) {
  const Measurement& lead = *largest.front();
  page.gap();
  if (lead.metric == Metric::peer) {
    const Figures sweep = those(report.seen.measurements, [&](const Measurement& each) {
      return each.metric == lead.metric && each.gpus == lead.gpus;
    });
    page.hanging({"  Wire"}, rate_indent, {wire_evidence(*best_witness(sweep))});
  }
  const Measurement* staged = column_of(largest, Metric::staged);
  add_three_rates(page, report,
                  lead.metric == Metric::staged_serial && staged != nullptr ? *staged : lead);
  if (staged == nullptr) staged = column_of(largest, Metric::staged_serial);
  if (lead.metric != Metric::peer || staged == nullptr || staged->value <= 0) return;
  page.hanging({"  Speed-up"}, rate_indent,
               {fmt::format("{}x over the {} host path. {}", figure(lead.value / staged->value),
                            staged->metric == Metric::staged ? "pipelined" : "serial",
                            speed_up_judgement(lead, *staged))});
}

}  // namespace gpuvet::render
