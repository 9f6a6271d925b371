#include "render/html/suspects.hpp"

#include "model/topology.hpp"

namespace gpuvet::render::web {
namespace {

bool went_wrong(const Observations& seen, int from, int to) {
  const std::vector ends{from, to};
  bool wrong = false;
  for (const Measurement& each : seen.measurements) {
    wrong = wrong || (is_odd(each) && each.metric != Metric::peer_duplex && each.gpus == ends);
  }
  for (const Defect& each : seen.defects) wrong = wrong || each.gpus == ends;
  for (const Failure& each : seen.failures) wrong = wrong || each.gpus == ends;
  return wrong;
}

Part part_named_by(std::string_view code, const Gpu* gpu) {
  if (code == "pcie-upstream-narrow" || code == "shared-uplink") return Part::uplink;
  if (code.starts_with("pcie-") || code.starts_with("host-") || code == "staged-slow")
    return Part::host_link;
  const bool linked = gpu != nullptr && active_nvlinks(*gpu) > 0;
  return code.starts_with("nvlink-") || (code.starts_with("peer-") && linked) ? Part::nvlinks
                                                                              : Part::gpu;
}

}  // namespace

std::vector<Suspect> suspects_of(const Report& report) {
  std::vector<Suspect> suspects;
  for (const Severity severity : {Severity::fail, Severity::warn}) {
    for (std::size_t at = 0; at < report.findings.size(); ++at) {
      const Finding& finding = report.findings[at];
      if (finding.severity != severity) continue;
      const std::vector<int>& gpus = finding.gpus;
      const std::string& code = finding.code;
      const Tone tone = tone_of(severity);
      if (code == "fabric-not-ready") {
        suspects.push_back({Part::fabric, 0, 0, tone, at});
        continue;
      }
      // Two GPUs can also be just two GPUs, so a path is marked only where it went wrong.
      if (is_pair(gpus) &&
          (code.starts_with("peer-") || code.starts_with("pe-") || code == "hang")) {
        const bool forward = went_wrong(report.seen, gpus[0], gpus[1]);
        const bool backward = went_wrong(report.seen, gpus[1], gpus[0]);
        if (forward || backward) {
          suspects.push_back({Part::pair, gpus[0], gpus[1], tone, at, forward, backward});
          continue;
        }
      }
      for (const int gpu : gpus)
        suspects.push_back({part_named_by(code, report.machine.find(gpu)), gpu, gpu, tone, at});
    }
  }
  return suspects;
}

std::string suspect_phrase(const Suspect& suspect, const std::vector<int>& gpus) {
  if (suspect.part == Part::fabric) return "NVLink switches";
  if (suspect.part == Part::pair) {
    const char* arrow = suspect.forward ? (suspect.backward ? " ↔ " : " → ") : " ← ";
    return joined({gpus_phrase({suspect.gpu}), gpus_phrase({suspect.other})}, arrow);
  }
  constexpr auto parts = names("", "Host link of ", "PCIe path above ", "NVLinks of ");
  return std::string(parts.at(static_cast<std::size_t>(suspect.part))) + gpus_phrase(gpus);
}

}  // namespace gpuvet::render::web
