// Why the figures that tutorials quote differ from those in a `bandwidth` table.

#include <fmt/format.h>

#include "expect/expectations.hpp"
#include "render/sections/sections.hpp"

namespace gpuvet::render {
namespace {

const Measurement* figure_for(const Figures& figures, Metric metric) {
  const auto found = std::ranges::find(figures, metric, &Measurement::metric);
  return found == figures.end() || (*found)->value <= 0 ? nullptr : *found;
}

}  // namespace

void add_quoted_figures(Page& page, const Report& report, const Figures& largest) {
  if (report.verdict == Verdict::fail) return;  // the findings explain those figures
  const Measurement* direct = figure_for(largest, Metric::peer);
  const Measurement* serial = figure_for(largest, Metric::staged_serial);
  const auto link = direct == nullptr
                        ? std::nullopt
                        : expect::expected_rate(report.machine, report.seen.states, *direct);
  const bool nvlink = link && link->wire == Wire::nvlink;
  std::vector<std::string> sentences;
  if (nvlink) {
    sentences.push_back(fmt::format(
        "They quote rates up to the nominal {} GB/s, but packet headers take a part of that.",
        figure(link->nominal.gbps)));
  }
  if (serial != nullptr && serial->wire != Wire::c2c) {
    sentences.push_back(fmt::format(
        "They quote PCIe for one crossing, which is {} GB/s here; the serial path makes two in a "
        "row.",
        figure(2 * serial->value)));
    if (nvlink) {
      sentences.push_back(fmt::format(
          "So their speed-up of 5 to 10 compares with {}x here, and not with {}x.",
          figure(direct->value / serial->value / 2), figure(direct->value / serial->value)));
    }
  }
  constexpr std::size_t indent = 14;
  if (!sentences.empty()) page.hanging({"  Tutorials"}, indent, {joined(sentences, " ")});
}

}  // namespace gpuvet::render
