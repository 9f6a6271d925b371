#include "judge/stages.hpp"

#include "judge/verdict.hpp"
#include "judge/wording.hpp"

namespace gpuvet::judge {
namespace {

struct Outcome {
  CriterionStatus status = CriterionStatus::unjudged;
  std::string detail;
};

CriterionStatus status_for(Severity severity) {
  return severity == Severity::fail ? CriterionStatus::fail : CriterionStatus::warn;
}

Verdict verdict_of(CriterionStatus status) {
  if (status == CriterionStatus::fail) return Verdict::fail;
  if (status == CriterionStatus::unjudged) return Verdict::incomplete;
  return status == CriterionStatus::warn ? Verdict::warn : Verdict::pass;
}

/// The worst finding above `info` of those that `test` accepts, or null.
template <class Test>
const Finding* worst_alarm(const Report& report, Test test) {
  const auto found = std::ranges::find_if(report.findings, [&](const Finding& finding) {
    return finding.severity > Severity::info && test(finding.code);
  });
  return found == report.findings.end() ? nullptr : &*found;
}

template <class Test>
bool any_figure(const Report& report, Test test) {
  return std::ranges::any_of(report.seen.measurements, test);
}

Outcome does_it_work(const Report& report) {
  const Observations& seen = report.seen;
  if (!seen.defects.empty()) return {CriterionStatus::fail, "Data arrived wrong."};
  if (!seen.failures.empty() || seen.measurements.empty()) {
    // An error that the judge puts down to the environment is no fault of the machine.
    return {report.verdict == Verdict::fail ? CriterionStatus::fail : CriterionStatus::unjudged,
            seen.failures.empty() ? "Nothing was measured." : "Some work did not finish."};
  }
  const Finding* no_access = worst_alarm(report, [](Code code) {
    return code == Code::no_peer_access || code == Code::peer_disabled;
  });
  if (no_access != nullptr && !any_figure(report, expect::is_direct)) {
    return {status_for(no_access->severity),
            fmt::format("There is no direct rate, though these GPUs should have peer access. See "
                        "the finding {}.",
                        name_of(no_access->code))};
  }
  for (const Skip& skip : seen.skipped) {
    if (skip.wanted) return {CriterionStatus::unjudged, "A part did not run: " + skip.reason + "."};
  }
  if (any_figure(report, [](const Measurement& figure) { return !figure.verified; }))
    return {CriterionStatus::unjudged, "Not all of the data was checked."};
  return {CriterionStatus::pass,
          any_figure(report, expect::is_direct)
              ? "No call failed, all data arrived right, and peer access gave a direct rate."
              : "No call failed, and all data arrived right."};
}

bool is_in_the_links(Code code) {
  constexpr std::array links{Component::host_link, Component::uplink, Component::nvlinks,
                             Component::fabric, Component::peer_path};
  return has(links, row_of(code).component);
}

/// Why no figure was held to a rate.
Outcome why_no_reading(const Inquiry& inquiry, const Report& report) {
  if (report.seen.measurements.empty()) return {CriterionStatus::unjudged, "Nothing was measured."};
  if (report.machine.instrumented)
    return {CriterionStatus::unjudged, "A sanitizer or profiler is attached."};
  const bool too_small = any_figure(report, [&](const Measurement& figure) {
    return expect::grade(inquiry.rate_model(), figure).primary;
  });
  return {CriterionStatus::not_applicable,
          too_small ? "No size is large enough to reach the full rate."
                    : "The rates of these paths are shown, and not judged."};
}

Outcome do_the_figures_suit(const Inquiry& inquiry, const Report& report) {
  const auto& readings = inquiry.readings();
  const auto worst = std::ranges::min_element(readings, &Reading::worse_than);
  if (worst != readings.end() && worst->slow())
    return {status_for(worst->severity()), state_shortfall(*worst)};
  if (any_figure(report, [](const Measurement& each) { return each.status == Status::unjudged; }))
    return {CriterionStatus::unjudged, "A GPU was busy, or too little is known of this hardware."};
  if (worst == readings.end()) return why_no_reading(inquiry, report);
  const auto lowest = std::ranges::min_element(readings, {}, &Reading::share);
  return {CriterionStatus::pass,
          fmt::format("{}, and healthy is {}.{}", state_rate(*lowest->figure),
                      gbps(lowest->expected.healthy.gbps),
                      readings.size() > 1 ? " No other judged rate is further behind." : "")};
}

Outcome does_the_rate_suit(const Inquiry& inquiry, const Report& report) {
  Outcome outcome = do_the_figures_suit(inquiry, report);
  // A figure is held to the links as they trained, so it can pass on links that are down or narrow.
  const Finding* fault = worst_alarm(report, is_in_the_links);
  if (fault == nullptr || status_for(fault->severity) <= outcome.status) return outcome;
  return {
      status_for(fault->severity),
      fmt::format(
          "A link has a fault, so its rate is not that of healthy hardware. See the finding {}.",
          name_of(fault->code))};
}

/// The middle run at the largest size, as the table shows it; null when there is none.
const Measurement* at_largest_size(const Report& report, Metric metric) {
  std::vector<const Measurement*> runs;
  for (const Measurement& figure : report.seen.measurements) {
    if (figure.metric != metric || figure.value <= 0 || is_way_back(report.request, figure))
      continue;
    if (!runs.empty() && figure.bytes > runs.front()->bytes) runs.clear();
    if (runs.empty() || figure.bytes == runs.front()->bytes) runs.push_back(&figure);
  }
  std::ranges::sort(runs, {}, &Measurement::value);
  return runs.empty() ? nullptr : runs[(runs.size() - 1) / 2];
}

Outcome does_the_speed_up_suit(const Report& report, CriterionStatus works, CriterionStatus rate) {
  const Measurement* direct = at_largest_size(report, Metric::peer);
  const Measurement* staged = at_largest_size(report, Metric::staged);
  if (direct == nullptr || staged == nullptr || !expect::is_direct(*direct)) {
    return {works == CriterionStatus::pass ? CriterionStatus::not_applicable
                                           : CriterionStatus::unjudged,
            "It needs both a direct rate between two GPUs and a rate through the host."};
  }
  const double speed_up = direct->value / staged->value;
  const std::string found =
      fmt::format("The direct path is {:.1f}x as fast as the pipelined host path.", speed_up);
  if (rate >= CriterionStatus::warn)
    return {rate, found + " That rests on a rate which does not suit the hardware."};
  if (direct->status == Status::info || direct->status == Status::unjudged ||
      direct->bytes != staged->bytes || !direct->expected || !staged->expected) {
    return {rate == CriterionStatus::unjudged ? rate : CriterionStatus::not_applicable,
            found + " The direct rate was not judged, so neither is this."};
  }
  const double expected = *direct->expected / *staged->expected;
  const std::string both = fmt::format("{} This hardware should give {:.1f}x", found, expected);
  // The direct rate passed, so a speed-up far from the expected one is the host path's doing.
  if (speed_up > 1.25 * expected && staged->value < *staged->expected * expect::fail_share)
    return {CriterionStatus::warn, both + ", and gives more only because the host path is slow."};
  if (speed_up < 0.8 * expected)
    return {CriterionStatus::pass, both + ", and gives less only because the host path is fast."};
  return {CriterionStatus::pass, both + "."};
}

struct Variation {
  const Measurement* figure = nullptr;
  double share = 0;
};

/// For each path and size that is large enough to judge, how far its runs and its samples differ.
std::vector<Variation> variations(const Inquiry& inquiry, const Report& report) {
  std::map<std::tuple<Series, std::vector<int>, Bytes>, std::vector<const Measurement*>> rows;
  for (const Measurement& figure : report.seen.measurements) {
    const expect::Grade grade = expect::grade(inquiry.rate_model(), figure);
    if (grade.primary && grade.expectation && !grade.too_small && figure.value > 0)
      rows[{series_of(figure), figure.gpus, figure.bytes}].push_back(&figure);
  }
  std::vector<Variation> all;
  for (auto& [row, runs] : rows) {
    std::ranges::sort(runs, {}, &Measurement::value);
    const Measurement* middle = runs[(runs.size() - 1) / 2];
    double share = (runs.back()->value - runs.front()->value) / middle->value;
    for (const Measurement* run : runs) share = std::max(share, run->spread);
    all.push_back({middle, share});
  }
  return all;
}

Outcome does_it_repeat(const Inquiry& inquiry, const Report& report, CriterionStatus works,
                       CriterionStatus rate) {
  constexpr double limit = 0.05;
  const std::vector<Variation> all = variations(inquiry, report);
  if (all.empty() || inquiry.readings().empty()) {
    const bool applies = works != CriterionStatus::pass || rate == CriterionStatus::unjudged;
    return {applies ? CriterionStatus::unjudged : CriterionStatus::not_applicable,
            "No size was judged."};
  }
  const Variation& widest = *std::ranges::max_element(all, {}, &Variation::share);
  const int runs = report.request.repeat;
  if (widest.share > limit) {
    return {CriterionStatus::warn,
            fmt::format("{} varied by {:.1f}% at {}, and the limit is 5%.",
                        row_of(widest.figure->metric).subject, 100 * widest.share,
                        to_string(report.machine.unscaled(widest.figure->bytes)))};
  }
  return {CriterionStatus::pass,
          runs > 1
              ? fmt::format("At the judged sizes, {} runs and their samples agree within {:.1f}%.",
                            runs, 100 * widest.share)
              : fmt::format("At the judged sizes, the samples spread by at most {:.1f}%. --repeat "
                            "3 also compares whole runs.",
                            100 * widest.share)};
}

}  // namespace

void hold_to_criteria(const Inquiry& inquiry, Report& report) {
  const Outcome works = does_it_work(report);
  const Outcome rate = does_the_rate_suit(inquiry, report);
  const Outcome speed_up = does_the_speed_up_suit(report, works.status, rate.status);
  const Outcome repeatable = does_it_repeat(inquiry, report, works.status, rate.status);
  report.criteria = {{CriterionName::works, works.status, works.detail},
                     {CriterionName::rate, rate.status, rate.detail},
                     {CriterionName::speed_up, speed_up.status, speed_up.detail},
                     {CriterionName::repeatable, repeatable.status, repeatable.detail}};
  for (const Criterion& criterion : report.criteria) {
    const Verdict verdict = verdict_of(criterion.status);
    if (verdict <= report.verdict) continue;
    conclude(report, verdict, [&](Verdict) {
      return Summary{fmt::format(
          "'{}' {}: {}", name_of(criterion.name),
          verdict == Verdict::incomplete ? "could not be judged" : "is not met", criterion.detail)};
    });
  }
}

}  // namespace gpuvet::judge
