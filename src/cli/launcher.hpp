#pragma once

// Where a launcher has put this process.

#include <optional>
#include <string>
#include <vector>

namespace gpuvet::cli {

struct Launcher {
  std::optional<int> rank;
  int ranks = 1;
  std::string slurm_node;     ///< Slurm's name for this node
  bool alone_on_node = true;  ///< among the tasks of its step

  /// What a report calls this node. Empty for a simulated machine outside any launcher.
  std::string node_name(bool simulated) const;
};

/// From the variables that srun and mpirun set.
Launcher find_launcher();
std::string host_name();

}  // namespace gpuvet::cli
