#pragma once

// A RoCE port has a GID for each of its IP addresses and each version of RoCE, and only some of
// them reach other nodes. gpuvet takes the one that NCCL would, so that it tests the way that jobs
// take.

#include "model/nccl.hpp"

namespace gpuvet::rdma {

struct GidEntry {
  std::array<std::uint8_t, 16> address{};  ///< all zero for an entry that is not in use
  int roce_version = 0;
};

/// The value of one of NCCL's variables as a number, which can be hexadecimal.
std::optional<int> number_of_setting(const NcclSettings& settings, const std::string& name);

/// The index in `table`, by the rules of NCCL 2.30's transport/net_ib/connect.cc.
int choose_gid(std::span<const GidEntry> table, const NcclSettings& settings);

}  // namespace gpuvet::rdma
