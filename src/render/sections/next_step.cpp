// What to do with the machine, in a sentence. The findings have the details.

#include "expect/profile.hpp"
#include "render/sections/sections.hpp"

namespace gpuvet::render {
namespace {

/// From the mildest.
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
  const auto is_guest = [&](const Gpu& gpu) { return expect::is_virtual(report.machine, gpu); };
  return std::ranges::any_of(report.machine.gpus, is_guest)
             ? "Ask your provider for another machine, and send them this report."
             : "Take it out of service. If it is rented, ask for another.";
}

}  // namespace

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

}  // namespace gpuvet::render
