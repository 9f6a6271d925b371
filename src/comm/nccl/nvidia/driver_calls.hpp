#pragma once

// The calls to the CUDA driver that only NCCL's ranks make.

#include "driver/cuda.hpp"
#include "model/nccl.hpp"

namespace gpuvet::nccl {

/// CUmemAllocationProp, for pinned memory on a NUMA node of the host that a file descriptor can
/// share. A test holds it against cuda.h.
struct HostAllocationProp {
  int type = 1;
  int handle_types = 1;
  int location_type = 3;
  int numa_node = 0;
  void* windows_only = nullptr;
  std::array<unsigned char, 8> flags{};
};
constexpr int host_numa_id_attribute = 134;

/// Asks for a little cuMem host memory beside the current context's GPU, as NCCL would.
CuMemHost cumem_host_of(const cu::Table& cuda);

/// NCCL is built on the CUDA runtime, which works in a GPU's primary context and no other. So this
/// makes `cuda` give that context in place of a new one.
void use_primary_contexts(cu::Table& cuda);

}  // namespace gpuvet::nccl
