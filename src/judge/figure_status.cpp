// A figure must not say something other than the finding beside it, or it will be quoted alone.

#include "judge/stages.hpp"

namespace gpuvet::judge {
namespace {

Severity worst_found(const Inquiry& inquiry, std::span<const Code> codes,
                     const std::vector<int>& gpus) {
  for (const Severity severity : {Severity::fail, Severity::warn}) {
    if (std::ranges::any_of(codes, [&](Code code) { return inquiry.found(code, gpus, severity); }))
      return severity;
  }
  return Severity::info;
}

/// The rules hold a rate against its link as it runs, so as to find a second fault behind the
/// first. The report shows what the link should give.
void show_degraded_link(Inquiry& inquiry, Measurement& figure) {
  const bool leaves_its_gpu = scope_of(figure.metric) == Scope::host ||
                              (joins_two_gpus(figure.metric) && is_pair(figure.gpus));
  if (!figure.expected || !leaves_its_gpu) return;
  const bool on_nvlink =
      expect::is_direct(figure) &&
      route_between(inquiry.machine(), figure.gpus[0], figure.gpus[1]).nvlinks > 0;
  constexpr std::array of_nvlink{Code::nvlink_down, Code::nvlink_slow};
  constexpr std::array of_pcie{Code::pcie_link_degraded, Code::pcie_upstream_narrow};
  const Severity severity = worst_found(inquiry, on_nvlink ? of_nvlink : of_pcie, figure.gpus);
  if (severity == Severity::info) return;
  if (const auto repaired = expect::grade(inquiry.as_built(), figure).expectation)
    figure.expected = std::max(*figure.expected, repaired->healthy.gbps);
  if (figure.status >= Status::pass && figure.value < *figure.expected * 0.98)
    figure.status = std::max(figure.status, expect::status_of(severity));
}

/// A copy that takes PCIe for want of NVLinks is held to the rate of those.
void show_lost_nvlinks(Inquiry& inquiry, Measurement& figure) {
  if (!has(std::array{Metric::peer, Metric::staged}, figure.metric) || !is_pair(figure.gpus) ||
      figure.all_at_once || figure.engine == Engine::sm)
    return;
  const Route route = route_between(inquiry.machine(), figure.gpus[0], figure.gpus[1]);
  const bool is_only_way = expect::is_direct(figure) || route.peer_access == false;
  const Severity severity = worst_found(inquiry, std::array{Code::nvlink_down}, figure.gpus);
  if (route.nvlinks > 0 || !is_only_way || severity == Severity::info) return;
  if (const auto lost = inquiry.as_built().over_lost_nvlinks(figure.gpus[0], figure.gpus[1])) {
    figure.expected = lost->healthy.gbps;
    figure.status = std::max(figure.status, expect::status_of(severity));
  }
}

bool has_failing_finding(const Report& report, const Measurement& figure) {
  return std::ranges::any_of(report.findings, [&](const Finding& finding) {
    const auto named = [&](int gpu) { return has(finding.gpus, gpu); };
    const bool same_port = !figure.nics.empty() && has(finding.nics, figure.nics.front());
    return finding.severity == Severity::fail &&
           (subject_of(finding) == Subject::machine || same_port ||
            std::ranges::any_of(figure.gpus, named));
  });
}

}  // namespace

void match_figures_to_findings(Inquiry& inquiry, const Report& report) {
  for (Measurement& figure : inquiry.figures()) {
    if (!is_known(figure.metric)) continue;
    show_degraded_link(inquiry, figure);
    show_lost_nvlinks(inquiry, figure);
    if (figure.status == Status::fail && !has_failing_finding(report, figure))
      figure.status = Status::warn;
  }
}

}  // namespace gpuvet::judge
