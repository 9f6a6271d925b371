#pragma once

// The NVSHMEM exercise between nodes. Each rank starts one PE. The first runs the exercise, and
// the others pass its requests on, the unique ID among them.

#include "cluster/mailbox.hpp"
#include "cluster/messages.hpp"
#include "pes/nvshmem/installation.hpp"
#include "pes/team.hpp"
#include "sim/simulator.hpp"

namespace gpuvet::cluster {

/// One rank's place in one round.
struct Meeting {
  Mailbox& mailbox;
  int round;
  const Assignment& assignment;

  /// This rank's place in the assignment.
  int own() const {
    const std::vector<int>& ranks = assignment.ranks;
    return static_cast<int>(std::ranges::find(ranks, mailbox.rank()) - ranks.begin());
  }
};

/// Starts this rank's PE.
using PeStarter = std::function<std::unique_ptr<process::Helper>(const pes::Job&, const Meeting&)>;

struct CrossingSettings {
  PeStarter start;
  pes::Seed seed = 0;
  Seconds patience{10};  ///< for one turn

  Seconds longest() const { return patience * 8; }
};

/// Returns within `settings.longest()` and one turn. Only PE 0's rank has anything in its result.
Observations cross(Mailbox& mailbox, int round, const Assignment& assignment,
                   const CrossingSettings& settings);

/// PEs on NVIDIA's library.
PeStarter real_pes(pes::Installation installation);
/// PEs on this rank's simulated machine. Throws process::Unavailable when it has no network.
PeStarter simulated_pes(const sim::Options& simulation);

}  // namespace gpuvet::cluster
