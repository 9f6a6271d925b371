#pragma once

#include "cluster/rank.hpp"

namespace gpuvet::cluster {

/// After this long, a rank that has not finished its crossing is lost.
inline Seconds longest_round(const RankSetup& setup) {
  return setup.crossing.longest() + setup.crossing.patience + setup.grace;
}

/// Gathers the reports that come by `deadline`, runs the rounds across, and delivers the whole.
/// `inherited` are the crossings of a coordinator that has fallen silent.
Ending coordinate(Mailbox& mailbox, const RankSetup& setup, Clock::time_point deadline,
                  std::vector<Crossing> inherited);

}  // namespace gpuvet::cluster
