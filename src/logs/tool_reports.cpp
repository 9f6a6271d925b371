#include "logs/tool_reports.hpp"

namespace gpuvet::logs {
namespace {

constexpr std::array tool_table{
    KnownError{
        0, "", Code::gpu_error, Severity::warn,
        "The driver could not answer a query, from a fault of its own or of a sensor or fan.",
        "look for an Xid in `sudo dmesg`, and reboot. If it stays, update the driver, and "
        "check the fan if that is the field."},
    KnownError{
        0, "", Code::gpu_error, Severity::fail,
        "The GPU no longer answers the driver, as happens after its firmware has crashed.",
        "look for the Xid in `sudo dmesg`, then reset the GPU or power-cycle the machine. If "
        "it recurs, have the GPU replaced."},
    KnownError{0, "", Code::gpu_lost, Severity::fail, lost_cause, lost_fix},
    KnownError{0, "", Code::gpu_missing, Severity::fail, no_bar_cause, no_bar_fix},
    KnownError{0, "", Code::no_driver, Severity::warn,
               "The nouveau driver holds the GPU, so NVIDIA's cannot.",
               "install NVIDIA's driver, blacklist nouveau, rebuild the initramfs and reboot."},
    KnownError{
        0, "", Code::nvlink_down, Severity::fail,
        "The links failed to train, or were shut down after errors.",
        "look for Xid 74 and SXid lines in `sudo dmesg`, then power-cycle. If they stay down, "
        "have the GPU or its board serviced."},
    KnownError{0, "", Code::nvlink_errors, Severity::info,
               "These are totals since the driver loaded, and old errors do no harm.",
               "run `nvidia-smi nvlink -e` before and after a job, and give gpuvet both in one "
               "file. Counts that rise are a fault."},
    KnownError{
        0, "", Code::worker_crashed, Severity::warn,
        "The process that loaded the GPU died, from a fault of the GPU, a lack of memory or "
        "a build for another architecture.",
        "look for an Xid in `sudo dmesg`. If there is none, read the tool's first error, and "
        "run `gpuvet check --level deep`."},
    KnownError{
        0, "", Code::compute_slow, Severity::warn,
        "It does much less work than the other GPUs, most often because it is too hot or has "
        "a lower power limit.",
        "read `nvidia-smi -q -d PERFORMANCE,POWER` under load, and check its cooling."},
    KnownError{0, "", Code::throttled, Severity::fail,
               "The GPU or its memory overheats under load.",
               "check the cooling: the fans, the airflow, the heat sink and its thermal paste."},
    KnownError{0, "", Code::throttled, Severity::warn,
               "The GPU did not reach or hold its full power or clock under load.",
               "check its power limit, the power supplies and the cooling, and that no other "
               "process used it."},
    KnownError{0, "", Code::memory_ecc, Severity::fail, "The GPU's memory is failing.", ecc_fix},
    KnownError{0, "", Code::memory_repair_pending, Severity::warn,
               "A row or page of memory is marked for replacement, which takes a reset.",
               "reset the GPU (`sudo nvidia-smi -r`) or reboot, and run the test again."},
    KnownError{0, "", Code::nvlink_errors, Severity::fail, "An NVLink is down or has errors.",
               nvlink_fix},
    KnownError{0, "", Code::pcie_link_degraded, Severity::warn,
               "The GPU's PCIe link is narrow or slow, or has to send packets again.",
               "run `gpuvet check --only host-link`, and reseat the card and its riser."},
    KnownError{
        0, "", Code::compute_wrong, Severity::fail, "The GPU gave wrong results under load.",
        "take the GPU out of service. Undo any overclock and power-cycle; if it recurs, have "
        "the GPU replaced."},
    KnownError{0, "", Code::gpu_error, Severity::fail, "A test of the hardware failed.",
               "look for an Xid in `sudo dmesg`, reset the GPU and run the test again. If it still "
               "fails, have the GPU serviced."},
    KnownError{0, "", Code::unsupported, Severity::warn,
               "The software's set-up stopped the test, which so says nothing of the hardware.",
               "do what the message says, and run the test again."},
};
static_assert(tool_table.size() == static_cast<std::size_t>(ToolReport::count));

}  // namespace

LogEvent tool_event(ToolReport report, std::string text, std::vector<int> gpus) {
  const int number = static_cast<int>(report);
  const KnownError& known = meaning_of_tool_report(number);
  return {.source = LogSource::tool,
          .number = number,
          .code = known.code,
          .severity = known.severity,
          .line = std::move(text),
          .gpus = std::move(gpus)};
}

const KnownError& meaning_of_tool_report(int number) {
  const auto place = static_cast<std::size_t>(number);
  return place < tool_table.size() ? tool_table.at(place) : unknown_error();
}

}  // namespace gpuvet::logs
