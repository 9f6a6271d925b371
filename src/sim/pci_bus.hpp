#pragma once

// The devices on a machine's PCI bus.

#include "sim/hardware.hpp"

namespace gpuvet::sim {

struct PciAddress {
  unsigned domain = 0;
  unsigned bus = 0;
  unsigned device = 0;
  unsigned function = 0;

  /// As sysfs writes it.
  std::string text() const;
  /// As NVIDIA's libraries write it, with so many digits of domain.
  std::string upper_case(int domain_digits) const;
};

PciAddress gpu_address(int gpu);
PciAddress nic_address(int gpu);
PciAddress nvswitch_address(int nvswitch);

constexpr unsigned nvidia_vendor = 0x10DE;
unsigned gpu_device_id(const Blueprint& plan);

struct PciDevice {
  std::string path;  ///< under /sys/devices
  unsigned vendor = 0;
  unsigned device = 0;
  unsigned device_class = 0;
  int numa_node = 0;
  std::string driver;
  int link_of_gpu = no_gpu;  ///< it is an end of that GPU's own link, whose state changes
  PcieLink current;          ///< otherwise
  PcieLink maximum;
  std::optional<int> nic;  ///< its number, when it is a network adapter
};

std::vector<PciDevice> pci_devices(const Hardware& hardware);

}  // namespace gpuvet::sim
