#include "sim/pci_bus.hpp"

#include <fmt/format.h>

#include "model/values/text.hpp"

namespace gpuvet::sim {
namespace {

/// Each GPU has a run of bus numbers: its bridges take the first ones.
PciAddress in_slot(int gpu, unsigned depth, unsigned device = 0) {
  const auto slot = static_cast<unsigned>(gpu);
  return {slot / 8, 0x16 + slot % 8 * 0x1C + depth, device};
}

std::string root_above(PciAddress address) {
  return fmt::format("pci{:04x}:{:02x}", address.domain, address.bus);
}

/// It is on the GPU's switch, under a port of its own, or else beside the GPU's root port.
void add_nic(const Blueprint& plan, int gpu, const std::string& path_of_gpu,
             std::vector<PciDevice>& devices) {
  const PcieLink full{plan.pcie.generation, 16};
  const int first = gpu / plan.pcie.gpus_per_switch * plan.pcie.gpus_per_switch;
  const bool switched = plan.pcie.layout == BusLayout::switches;
  const auto above = split(path_of_gpu, '/');
  PciDevice device{
      .path = fmt::format("{}", fmt::join(std::span(above).first(switched ? 3 : 1), "/")),
      .vendor = 0x1000,
      .device = 0xC030,
      .device_class = 0x060400,
      .numa_node = first * plan.host.numa_nodes / plan.count,
      .driver = "pcieport",
      .current = full,
      .maximum = full};
  if (plan.pcie.layout != BusLayout::flat) {
    device.path +=
        '/' + in_slot(first, switched ? 2 : 0, static_cast<unsigned>(16 + gpu - first)).text();
    devices.push_back(device);
  }
  device.path += '/' + nic_address(gpu).text();
  device.vendor = 0x15B3;
  device.device = 0x1021;
  device.device_class = 0x020700;
  device.driver = "mlx5_core";
  device.nic = gpu;
  devices.push_back(device);
}

/// The bridges above a GPU from the root down, and then the GPU's own functions.
void add_gpu(const Hardware& hardware, int gpu, std::vector<PciDevice>& devices) {
  const Blueprint& plan = hardware.plan;
  const Card& card = hardware.card(gpu);
  const PcieLink full{plan.pcie.generation, plan.pcie.lanes};
  const int sharing = plan.pcie.gpus_per_switch;
  const int first = gpu / sharing * sharing;
  const int numa_node = hardware.socket_of(first);

  const bool bridged = plan.pcie.layout != BusLayout::flat;
  std::vector<PciAddress> bridges;
  if (bridged) bridges.push_back(in_slot(first, 0, 1));
  if (plan.pcie.layout == BusLayout::switches) {
    bridges.push_back(in_slot(first, 1));
    bridges.push_back(in_slot(first, 2, static_cast<unsigned>(gpu - first)));
  }
  // A narrow link above only this GPU needs a switch that is this GPU's alone.
  if (card.upstream_lanes > 0 && (bridges.size() == 1 || sharing > 1)) {
    bridges.push_back(in_slot(gpu, 3));
    bridges.push_back(in_slot(gpu, 4));
  }

  std::string path = root_above(bridged ? bridges.front() : gpu_address(gpu));
  for (std::size_t i = 0; i < bridges.size(); ++i) {
    const std::size_t from_gpu = bridges.size() - i;
    const bool narrow = card.upstream_lanes > 0 && (from_gpu == 2 || from_gpu == 3);
    path += '/' + bridges[i].text();
    devices.push_back({.path = path,
                       .vendor = i == 0 ? 0x8086U : 0x1000U,
                       .device = i == 0 ? 0x352AU : 0xC030U,
                       .device_class = 0x060400,
                       .numa_node = numa_node,
                       .driver = "pcieport",
                       .link_of_gpu = from_gpu == 1 ? gpu : no_gpu,
                       .current = {full.generation, narrow ? card.upstream_lanes : full.lanes},
                       .maximum = full});
  }

  const bool bound = hardware.driver_installed && !card.has_fault(GpuFault::unbound);
  PciAddress address = gpu_address(gpu);
  PciDevice device{.path = path + '/' + address.text(),
                   .vendor = nvidia_vendor,
                   .device = gpu_device_id(plan),
                   .device_class = plan.gpu.graphics ? 0x030000U : 0x030200U,
                   .numa_node = numa_node,
                   .driver = bound ? "nvidia" : "",
                   .link_of_gpu = gpu,
                   .maximum = full};
  const bool absent = card.has_fault(GpuFault::absent);
  if (!absent) devices.push_back(device);
  if (plan.nics.gbps > 0 && gpu % plan.nics.gpus_each == 0)
    add_nic(plan, gpu, device.path, devices);
  if (absent || !plan.gpu.graphics) return;
  address.function = 1;
  device.path = path + '/' + address.text();
  device.device = 0x22BA;
  device.device_class = 0x040300;
  device.driver = "snd_hda_intel";
  devices.push_back(device);
}

PciDevice on_first_bus(PciAddress address, unsigned vendor, unsigned device, unsigned device_class,
                       const char* driver) {
  return {.path = "pci0000:00/" + address.text(),
          .vendor = vendor,
          .device = device,
          .device_class = device_class,
          .driver = driver,
          .current = {3, 2},
          .maximum = {3, 2}};
}

}  // namespace

std::string PciAddress::text() const {
  return fmt::format("{:04x}:{:02x}:{:02x}.{}", domain, bus, device, function);
}

std::string PciAddress::upper_case(int domain_digits) const {
  return fmt::format("{:0{}X}:{:02X}:{:02X}.{}", domain, domain_digits, bus, device, function);
}

PciAddress gpu_address(int gpu) { return in_slot(gpu, 5); }

PciAddress nic_address(int gpu) { return in_slot(gpu, 8); }

PciAddress nvswitch_address(int nvswitch) { return {0, 3 + static_cast<unsigned>(nvswitch)}; }

unsigned gpu_device_id(const Blueprint& plan) {
  return parse_number<unsigned>(plan.gpu.device_id, 16).value_or(0);
}

std::vector<PciDevice> pci_devices(const Hardware& hardware) {
  const Blueprint& plan = hardware.plan;
  // A display controller that is not NVIDIA's: a server's own, or the one that WSL2 shows instead.
  if (plan.pcie.layout == BusLayout::hidden) {
    return {on_first_bus({0, 2}, 0x1414, 0x008E, 0x030200, "dxgkrnl")};
  }
  std::vector<PciDevice> devices{on_first_bus({0, 2}, 0x1A03, 0x2000, 0x030000, "ast")};
  if (hardware.init_error == cu::error::no_device) return devices;
  for (int gpu = 0; gpu < plan.count; ++gpu) add_gpu(hardware, gpu, devices);
  // Up to four GPUs stand for the tray of a rack, whose switches are outside the machine.
  const bool holds_switches = plan.count > 4 && plan.nvlink.switches > 0;
  for (int i = 0; holds_switches && plan.gpu.capability < 100 && i < plan.nvlink.switches; ++i) {
    devices.push_back(on_first_bus(nvswitch_address(i), nvidia_vendor, 0x22A3, 0x068000,
                                   hardware.driver_installed ? "nvidia-nvswitch" : ""));
  }
  for (int i = 0; plan.nics.gbps > 0 && i < plan.nics.unused; ++i) {
    devices.push_back(
        on_first_bus({0, 1, 0, static_cast<unsigned>(i)}, 0x15B3, 0x101D, 0x020000, "mlx5_core"));
    devices.back().nic = plan.count + i;
  }

  for (int i = 0; holds_switches && plan.nics.nvswitch_bridge && i < 4; ++i) {
    devices.push_back(
        on_first_bus({0, 2, 0, static_cast<unsigned>(i)}, 0x15B3, 0x1021, 0x020700, "mlx5_core"));
    devices.back().nic = plan.count + plan.nics.unused + i;
  }
  return devices;
}

}  // namespace gpuvet::sim
