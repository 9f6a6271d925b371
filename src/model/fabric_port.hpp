#pragma once

#include "model/nic.hpp"

namespace gpuvet {

/// A port of a switch or of an adapter anywhere in a fabric, as iblinkinfo, ibqueryerrors or
/// mlxlink shows it. Each of those tools fills only some of the fields.
struct FabricPort {
  std::string node;  ///< as the node describes itself: "gpu07 mlx5_2", "leaf-3"
  int number = 1;
  std::string guid;  ///< as in `Nic`; all ports of a switch have the same
  int lid = 0;
  PortState state = PortState::unknown;
  int lanes = 0;
  double rate_gbps = 0;  ///< of all lanes, in bits
  std::string could_be;  ///< the width or speed that both ends allow, where the link has less

  std::string far_node;  ///< at the cable's other end
  int far_number = 0;
  int far_lid = 0;

  std::map<std::string, std::uint64_t> errors;  ///< since they were cleared, by names as in sysfs
  std::optional<double> bit_error_rate;         ///< that error correction leaves
  std::string complaint;                        ///< the firmware's own word on the link
  std::string cable_serial;
};

}  // namespace gpuvet
