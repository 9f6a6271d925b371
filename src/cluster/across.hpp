#pragma once

// The coordinator's side of --across: which pair tests to run, given those that have run.

#include <functional>

#include "cluster/messages.hpp"

namespace gpuvet::cluster {

/// A rank that can run an exercise across.
struct Participant {
  int rank = 0;
  std::string host;
  std::string model;
  std::uint64_t scale = 1;
  std::vector<int> gpus;  ///< by rail; one with no adapter beside it has no pair tests
  std::vector<std::string> uuids;
  std::vector<Check> checks;  ///< the exercises that it can run
  const Machine* machine = nullptr;
  bool lost = false;
};

/// Runs one round, given each working rank's assignment. Returns what each saw, and nothing for a
/// rank that did not answer.
using RoundRunner = std::function<std::map<int, Observations>(const std::map<int, Assignment>&)>;

/// On each rail, every node meets its two neighbours, and on the first one more. One that did well
/// with neither then meets a healthy one. With `all_pairs`, every pair meets as well, on one rail.
/// NVLink between the nodes is turned off, so that the network carries the data.
/// Adds to `pair_tests` after each round, and marks lost participants.
void run_across(std::vector<Participant>& participants, bool all_pairs,
                const RoundRunner& run_round, std::vector<PairTest>& pair_tests);

/// The node's GPUs that are beside an adapter and were in no pair test.
std::vector<int> untested_gpus(const Participant& node, const std::vector<PairTest>& pair_tests);

/// One NCCL job on all GPUs of the nodes that `pair_tests` show to be healthy, if there are two.
/// It takes whatever wires a job would take.
std::optional<PairTest> run_together(std::vector<Participant>& participants,
                                     const std::vector<PairTest>& pair_tests,
                                     const RoundRunner& run_round);

}  // namespace gpuvet::cluster
