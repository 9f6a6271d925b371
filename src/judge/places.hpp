#pragma once

#include "model/machine.hpp"

namespace gpuvet::judge {

/// What is at or below a PCI address.
struct Place {
  std::vector<int> gpus;
  std::vector<std::string> nics;

  bool empty() const { return gpus.empty() && nics.empty(); }
};

/// The address can lack its function, as it does in the kernel's log.
inline Place place_of(const Machine& machine, const std::string& address) {
  const auto passes = [&](const std::string& own, const std::vector<PcieHop>& path) {
    const auto is_it = [&](const std::string& each) {
      return !address.empty() && each.starts_with(address);
    };
    return is_it(own) || std::ranges::any_of(path, is_it, &PcieHop::address);
  };
  Place place;
  for (const Gpu& gpu : machine.gpus) {
    if (passes(gpu.address, gpu.state.pcie_path)) place.gpus.push_back(gpu.index);
  }
  for (const Nic& nic : machine.nics) {
    if (passes(nic.address, nic.pcie_path)) place.nics.push_back(nic.name);
  }
  return place;
}

}  // namespace gpuvet::judge
