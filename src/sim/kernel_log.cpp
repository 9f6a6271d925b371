#include "sim/kernel_log.hpp"

#include <fmt/format.h>

#include "sim/pci_bus.hpp"

namespace gpuvet::sim {
namespace {

std::string_view words_of_xid(int code) {
  if (code == 13) return "Graphics SM Warp Exception on (GPC 2, TPC 1, SM 0): Out Of Range Address";
  if (code == 31)
    return "Ch 00000008, intr 00000000. MMU Fault: ENGINE GRAPHICS faulted @ 0x0_00000000";
  if (code == 79) return "GPU has fallen off the bus.";
  if (code == 154) return "GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)";
  return "simulated";
}

void add_adapter_lines(const Hardware& hardware, std::multimap<Seconds, std::string>& lines) {
  for (const auto& [nic, fault] : hardware.nic_faults) {
    const std::string device = "mlx5_core " + nic_address(nic).text();
    if (fault == NicFault::firmware_hang)
      lines.emplace(
          time_in_service - std::chrono::minutes(5),
          device + ": poll_health:852:(pid 0): device's health compromised - reached miss count");
    // Its link comes up, and then drops and comes back three times.
    for (int change = 0; fault == NicFault::flaps && change < 7; ++change) {
      lines.emplace(time_in_service - std::chrono::minutes(70 - 10 * change),
                    fmt::format("{} eth{}: Link {}", device, nic, change % 2 == 0 ? "up" : "down"));
    }
  }
}

}  // namespace

std::string kernel_log(const Hardware& hardware, bool during_run) {
  std::multimap<Seconds, std::string> lines;
  if (!during_run)
    lines.emplace(2, "acpi PNP0A08:00: _OSC: OS now controls [PME AER PCIeCapability LTR]");
  for (int gpu = 0; gpu < hardware.plan.count && !during_run; ++gpu) {
    if (hardware.card(gpu).has_fault(GpuFault::no_start)) {
      lines.emplace(time_in_service,
                    fmt::format("NVRM: GPU {}: RmInitAdapter failed! (0x62:0x40:1860)",
                                gpu_address(gpu).text()));
    }
  }
  if (!during_run) add_adapter_lines(hardware, lines);
  if (!during_run && hardware.host.killed_for_memory) {
    lines.emplace(time_in_service - std::chrono::minutes(10),
                  "Out of memory: Killed process 4242 (python3) total-vm:412338904kB");
  }
  for (const PlantedXid& xid : hardware.xids) {
    if ((xid.age == Seconds{}) != during_run) continue;
    lines.emplace(
        std::max(Seconds(time_in_service) - xid.age, Seconds{3}),
        fmt::format("NVRM: Xid (PCI:{}): {}, pid=4242, name=python3, {}",
                    gpu_address(xid.gpu).text().substr(0, 10), xid.code, words_of_xid(xid.code)));
  }
  std::string log;
  for (int number = 0; const auto& [stamp, line] : lines)
    log += fmt::format("4,{},{:.0f},-;{}\n", number++, stamp.count() * 1e6, line);
  return log;
}

}  // namespace gpuvet::sim
