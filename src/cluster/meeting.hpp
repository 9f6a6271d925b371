#pragma once

// Helpers on several nodes, driven from one. Each rank starts its own, and the others pass the
// first one's requests on, the unique ID among them.

#include "cluster/mailbox.hpp"
#include "cluster/messages.hpp"
#include "process/helper.hpp"

namespace gpuvet::cluster {

using Helpers = std::vector<std::unique_ptr<process::Helper>>;

/// One rank's part in one library's exercise. A helper's place is that of its GPU in the
/// assignment.
struct Meeting {
  Mailbox& mailbox;
  int round;
  const Assignment& assignment;
  Check check;
  Clock::time_point deadline;

  bool leads() const { return mailbox.rank() == assignment.ranks.front(); }
  std::vector<int> own_places() const;
  /// Each once.
  std::vector<int> other_ranks() const;
  int lane(int place) const { return 2 * place + (check == Check::nccl ? 1 : 0); }

  /// For the leader: its own helpers, and then stand-ins for those of the others.
  Helpers with_the_others(Helpers own) const;
  /// For the leader, when it is done.
  void dismiss() const;
  /// For the others: passes requests and replies on until they are dismissed.
  void relay(const std::function<Helpers()>& start) const;
};

}  // namespace gpuvet::cluster
