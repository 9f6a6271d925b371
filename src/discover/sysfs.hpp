#pragma once

// What Linux tells an ordinary user about the machine and its PCI devices.

#include "driver/platform.hpp"
#include "model/machine.hpp"

namespace gpuvet::discover {

/// Any spelling of a PCI address as sysfs has it: "00000000:1B:00.0" becomes "0000:1b:00.0".
/// Empty when it is not an address.
std::string sysfs_address(std::string_view text);

/// The bridges above a device, nearest first, as their links stand now.
std::vector<PcieHop> pcie_path(driver::Host& host, const std::string& address);
std::optional<PcieLink> current_link(driver::Host& host, const std::string& address);
/// The first byte of the PCI class code: 3 for a GPU, 6 for an NVSwitch.
std::optional<unsigned> pci_class(driver::Host& host, const std::string& address);

/// Adds where the GPU at `gpu.address` sits.
void describe_place(driver::Host& host, Gpu& gpu);
/// Adds the NVSwitches on the PCI bus, and the GPUs there that CUDA does not show.
void survey_bus(driver::Host& host, Machine& machine);
/// The ports of all RDMA adapters, in the order of their addresses.
std::vector<Nic> list_ports(driver::Host& host);

/// Adds the RDMA adapters, once the GPUs are known. `dma_buf` is what CUDA says of them.
void describe_nics(driver::Host& host, std::optional<bool> dma_buf, Machine& machine);
NicState nic_state(driver::Host& host, const Nic& nic);

std::vector<int> cpus_near_port(driver::Host& host, const std::string& name);

/// Adds whether kernels could post RDMA transfers, once the GPUs and the adapters are known.
void describe_gpu_driven_rdma(driver::Host& host, Machine& machine);

/// Whether a bridge above a GPU redirects peer traffic. Empty when that may not be read.
std::optional<bool> acs_redirects(driver::Host& host, const Machine& machine);
/// Adds the AER counters along each GPU's and adapter's path, and those of the host's memory.
void count_host_errors(driver::Host& host, const Machine& machine, HostState& state);

/// How much of a NUMA node's memory caches files; none when that is unknown.
Bytes file_cache_on(driver::Host& host, int node);
/// Adds the facts that belong to no GPU.
void describe_host(driver::Host& host, Machine& machine);

}  // namespace gpuvet::discover
