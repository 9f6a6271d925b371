// The verdict, and in one sentence what to do with the machine.

#include "expect/profile.hpp"
#include "model/values/text.hpp"
#include "render/sections/sections.hpp"

namespace gpuvet::render {
namespace {

/// From the mildest to the most drastic.
enum class Remedy { set_up, reset, replace };

Remedy remedy_for(Code code) {
  using enum Code;
  const auto among = [&](std::initializer_list<Code> codes) { return has(codes, code); };
  if (among({no_driver, no_gpu, driver_mismatch, driver_broken, fabric_not_ready, not_as_expected,
             power_limited, pe_failed, worker_crashed}))
    return Remedy::set_up;
  return among({needs_reset, hang, gpu_error, memory_repair_pending, nvls_broken, nccl_failed})
             ? Remedy::reset
             : Remedy::replace;
}

std::string after_failure(const Report& report) {
  Remedy remedy = Remedy::set_up;
  for (const Finding& finding : report.findings) {
    if (finding.severity == Severity::fail) remedy = std::max(remedy, remedy_for(finding.code));
  }
  if (remedy == Remedy::set_up) return "Do not use it yet. Follow the fix above, and check again.";
  if (remedy == Remedy::reset)
    return "Reset the GPUs or reboot, and check again before you use it.";
  const auto in_virtual_machine = [&](const Gpu& gpu) {
    return expect::is_virtual(report.machine, gpu);
  };
  if (std::ranges::any_of(report.machine.gpus, in_virtual_machine))
    return "Ask your provider for another machine, and send them this report.";
  return report.machine.container == false
             ? "Take it out of service, and send this report to whoever supplied it."
             : "Take it out of service. If it is rented, ask for another.";
}

/// Empty for a command that does not check a machine.
std::string next_step(const Report& report) {
  const Request& request = report.request;
  if (request.command != Command::check) return {};
  if (report.verdict == Verdict::fail) return after_failure(report);
  if (report.verdict == Verdict::incomplete)
    return "Do not rely on it yet. Clear what stopped the check, and run it again.";
  if (report.verdict == Verdict::warn) return "Use it if you can accept the warnings above.";
  const auto left_out = [&](const CheckRow& row) {
    return row.least_level <= request.level && !has(request.checks, row.id) &&
           std::ranges::count(report.seen.skipped, row.id, &Skip::check) > 0;
  };
  return std::ranges::any_of(check_rows, left_out)
             ? "Use it, as far as these checks go. `gpuvet` alone runs them all."
             : "Use it.";
}

/// "8 × NVIDIA H100 80GB HBM3".
std::string hardware_phrase(const Report& report) {
  if (spans_nodes(report)) return counted(report.nodes.size(), "report");
  const GpuList gpus = gpus_used(report);
  if (gpus.empty()) return {};
  for (const Gpu* gpu : gpus) {
    if (gpu->name.empty() || gpu->name != gpus.front()->name) return counted(gpus.size(), "GPU");
  }
  return gpus.size() == 1 ? gpus.front()->name
                          : std::to_string(gpus.size()) + " × " + gpus.front()->name;
}

}  // namespace

void add_verdict(Page& page, const Report& report) {
  const Request& request = report.request;
  const std::string& host = report.machine.host;
  const std::string& driver = report.machine.driver_version;
  const double seconds = report.seconds.count();
  std::vector<std::string> facts{host.empty() ? "" : "host " + host, hardware_phrase(report),
                                 driver.empty() ? "" : "driver " + driver, report.started};
  std::erase(facts, "");
  page.add(VerdictBanner{
      .verdict = is_look_up(report) ? std::nullopt : std::optional(report.verdict),
      .summary = std::string(summary_without_mark(report)),
      .next_step = next_step(report),
      .duration = seconds >= 0.005 ? figure(seconds) + " s" : "",
      .command = joined({std::string(name_of(request.command)), level_phrase(request)}),
      .facts = facts});
}

}  // namespace gpuvet::render
