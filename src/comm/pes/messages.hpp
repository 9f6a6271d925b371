#pragma once

// Both ends of what passes between a team and its PEs.

#include "comm/pes/team.hpp"
#include "process/helper_group.hpp"

namespace gpuvet::pes {

/// A team whose PEs are the ranks of a group.
std::unique_ptr<Team> team_of(process::HelperGroup pes, const Job& job);

/// What one PE does when it is asked.
struct PeHandlers {
  /// Hears the size of the heap. PE 0 returns NVSHMEM's unique ID, and then all take it.
  std::function<std::string(Bytes heap)> prepare;
  std::function<void(const std::string&)> take_id;
  std::function<Answers(const Script&)> perform;
  std::function<void()> close;  ///< gives up all that it holds on its GPU
};
process::Service service_of(PeHandlers handlers);

/// What `gpuvet-pe --version` starts with. The two programs must agree on it.
std::string protocol_name();

}  // namespace gpuvet::pes
