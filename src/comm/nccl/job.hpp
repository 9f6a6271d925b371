#pragma once

// The ranks of one NCCL communicator, and the seam between the exercise and whatever starts them.

#include "process/helper.hpp"

namespace gpuvet::nccl {

/// How far a job's traffic may go. Only `cluster` bootstraps NCCL over more than loopback.
enum class Reach {
  node,          ///< between this node's GPUs
  one_gpu,       ///< between ranks on one GPU, by peer access if NCCL allows it, or by sockets
  shared_gpu,    ///< between ranks that pass for nodes of their own, over loopback sockets
  own_adapters,  ///< likewise, out through this node's adapters and back
  cluster,
};
constexpr auto names_of(Reach) {
  return names("node", "one-gpu", "shared-gpu", "own-adapters", "cluster");
}
constexpr bool shares_gpus(Reach reach) {
  return reach == Reach::one_gpu || reach == Reach::shared_gpu;
}

/// What gpuvet asks of NCCL for one job, beyond the user's settings.
struct Mode {
  Reach reach = Reach::node;
  bool without_nvls = false;
  bool without_mnnvl = false;  ///< NVLink between nodes, as in an NVL72
};

/// Starting, loading NCCL's kernels and connecting each get this many times the timeout for one
/// collective.
constexpr double start_turns = 3;

struct Member {
  int gpu = 0;
  std::string uuid;
  std::string host;  ///< only in a cluster
};

struct Job {
  std::vector<Member> members;  ///< one for each rank
  Mode mode;
  Seconds timeout{10};  ///< for one collective
  double patience = 1;  ///< how many times the usual limit it gets to start

  int size() const { return static_cast<int>(members.size()); }
  const Member& member(int rank) const { return members.at(static_cast<std::size_t>(rank)); }
};

using Ranks = process::Helpers;

/// Starts these ranks of the job, which are all that one node has. Throws process::Unavailable.
using RankStarter = std::function<Ranks(const Job&, const std::vector<int>& ranks)>;

}  // namespace gpuvet::nccl
