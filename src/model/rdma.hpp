#pragma once

// Which ports the `rdma` check sends through, from which memory, and what they should carry.

#include "model/machine.hpp"

namespace gpuvet {

/// A port, and the memory that it is to send from and receive into.
struct RdmaPort {
  std::string name;
  std::optional<int> gpu;  ///< empty for host memory
  std::string uuid;        ///< of that GPU
  Bytes size;              ///< of one transfer
};

/// Null when the machine has no such port.
const Nic* find_port(const Machine& machine, std::string_view name);

/// Whether a GPU shares a PCIe switch with the port. NCCL uses GPUDirect RDMA only then.
bool is_beside_a_gpu(const Machine& machine, const Nic& port);

/// Whether other ports are beside GPUs and this one is not, as a port for storage is.
bool is_storage_port(const Machine& machine, const Nic& port);

/// The active ports, each with its nearest GPU of `gpus`. A port for storage gets host memory. One
/// that is beside other GPUs is left out, since it belongs to whoever uses those.
std::vector<RdmaPort> rdma_ports(const Machine& machine, const std::vector<int>& gpus);

/// The same port with host memory.
inline RdmaPort on_host(const RdmaPort& port) { return {.name = port.name, .size = port.size}; }

/// Whether NCCL would use the port, given the value of NCCL_IB_HCA.
bool is_selected_by(std::string_view hca_list, std::string_view port_name);

/// Of the line rate. Healthy ports of 400 Gb/s give 380 to 392.
constexpr double rdma_payload_share = 0.97;

/// What one queue pair should move through the port and its PCIe link. Empty when that is unknown.
std::optional<Rate> rdma_rate_of(const Nic& port);

}  // namespace gpuvet
