#pragma once

// One rank's part in a cluster run. Rank 0 coordinates. If it falls silent, the next takes over.

#include "cluster/assignment.hpp"
#include "fleet/assess.hpp"

namespace gpuvet::cluster {

struct RankSetup {
  std::vector<Handshake> ranks;
  Request request;
  /// Checks this node, within `time_limit` and the time that it takes to stop a worker.
  std::function<Report()> check;
  Seconds time_limit{};
  Seconds grace{};  ///< how much later than it should a rank may answer

  bool across = false;
  AcrossSettings across_settings;
  std::vector<Obstacle> obstacles;
  std::string hca_list;  ///< see NodeResult

  /// Called on the coordinator only. Returns the exit status.
  std::function<int(fleet::FleetEvidence)> deliver;
};

struct RankExit {
  int status = 0;     ///< 0 on all but the coordinator
  bool whole = true;  ///< false when the job must be aborted, since a rank will never finish
};

RankExit take_part(Transport& transport, const RankSetup& setup);

/// Gives each node a name of its own, and its ranks the same one.
void make_host_names_unique(std::vector<Handshake>& ranks);
/// Whether `rank` is the first on its node.
bool checks_its_node(const std::vector<Handshake>& ranks, int rank);

/// After this long, a rank that has not finished its pair test is lost.
inline Seconds longest_round(const RankSetup& setup) {
  return setup.across_settings.longest() + setup.across_settings.timeout + setup.grace;
}

/// Gathers the reports that come by `deadline`, runs the rounds across, and delivers the whole.
/// `inherited` are the pair tests of a coordinator that has fallen silent.
RankExit coordinate(Mailbox& mailbox, const RankSetup& setup, Clock::time_point deadline,
                    PairTests inherited);

}  // namespace gpuvet::cluster
