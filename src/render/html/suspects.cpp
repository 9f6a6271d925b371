#include "render/html/suspects.hpp"

#include "model/topology.hpp"

namespace gpuvet::render::web {
namespace {

bool went_wrong(const Observations& seen, int from, int to) {
  const std::vector ends{from, to};
  bool wrong = false;
  for (const Measurement& each : seen.measurements) {
    wrong = wrong || (is_odd(each) && !is_duplex(each.metric) && each.gpus == ends);
  }
  for (const Defect& each : seen.defects) wrong = wrong || each.gpus == ends;
  for (const Failure& each : seen.failures) wrong = wrong || each.gpus == ends;
  return wrong;
}

Part part_of(Component component, const Gpu* gpu) {
  if (component == Component::uplink) return Part::uplink;
  if (component == Component::host_link) return Part::host_link;
  const bool linked = gpu != nullptr && active_nvlinks(*gpu) > 0;
  const bool on_nvlinks =
      component == Component::nvlinks || (component == Component::peer_path && linked);
  return on_nvlinks ? Part::nvlinks : Part::gpu;
}

}  // namespace

std::vector<Suspect> suspects_of(const Report& report) {
  std::vector<Suspect> suspects;
  for (const Severity severity : {Severity::fail, Severity::warn}) {
    for (std::size_t at = 0; at < report.findings.size(); ++at) {
      const Finding& finding = report.findings[at];
      if (finding.severity != severity) continue;
      const std::vector<int>& gpus = finding.gpus;
      const Component component = row_of(finding.code).component;
      const Tone tone = tone_of(severity);
      if (component == Component::fabric) {
        suspects.push_back({Part::fabric, 0, 0, tone, at});
        continue;
      }
      // Two GPUs can also be just two GPUs, so a path is marked only where it went wrong.
      if (subject_of(finding) == Subject::pair) {
        const bool forward = went_wrong(report.seen, gpus[0], gpus[1]);
        const bool backward = went_wrong(report.seen, gpus[1], gpus[0]);
        if (forward || backward) {
          suspects.push_back({Part::pair, gpus[0], gpus[1], tone, at, forward, backward});
          continue;
        }
      }
      for (const int gpu : gpus)
        suspects.push_back({part_of(component, report.machine.find(gpu)), gpu, gpu, tone, at});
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
