#pragma once

// Grades the pair tests, which are the tests of traffic between two nodes. The coordinator asks
// between rounds, and the rules ask at the end.

#include <set>

#include "model/report.hpp"

namespace gpuvet::fleet {

/// Where a node meets the network: its host, and the rail.
using Port = std::pair<std::string, int>;
using Machines = std::map<std::string, const Machine*>;

/// Gives NCCL's rates what the slowest node's adapters should reach. A rate over TCP or without
/// GPUDirect gets none, since the finding on that explains it.
void hold_to_line_rate(PairTest& pair_test, const Machines& machines);
bool is_held_to_line_rate(const Measurement& figure);

/// A library that never finished starting, or was left too little time, says nothing of the
/// network. Such a hang becomes a skip.
void excuse_slow_starts(PairTest& pair_test);

/// When a library starts between no two nodes, its set-up is at fault, and no node. The same holds
/// when NVSHMEM starts nowhere on a rail where NCCL does. The failures then become skips. Returns
/// the libraries that started nowhere at all.
std::vector<Check> set_aside_unstarted(std::vector<PairTest>& pair_tests);

/// Gives every pair test and its figures a status. NCCL's rate fails far below the better pair
/// tests on the same rail between nodes with the same GPUs. `models` has each host's. NVSHMEM's
/// rates are not judged, since it takes whichever port is nearest, even one that is there for
/// storage.
void grade_pair_tests(std::vector<PairTest>& pair_tests,
                      const std::map<std::string, std::string>& models);
inline bool is_faulty(const PairTest& pair_test) { return pair_test.status >= Status::warn; }

struct PortHealth {
  std::set<Port> healthy;  ///< each has had a pair test that passed
  std::set<Port> faulty;   ///< no pair test passed, though a partner is healthy
};
/// `pair_tests` are graded.
PortHealth port_health(const std::vector<PairTest>& pair_tests);

/// "NCCL stopped in all-reduce (hang: ...)".
std::string state_stop(const Failure& failure);

}  // namespace gpuvet::fleet
