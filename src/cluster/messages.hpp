#pragma once

// What ranks say to each other, as JSON.

#include "model/report.hpp"

namespace gpuvet::cluster {

/// Each rank's first word.
struct Greeting {
  std::string host;      ///< what the report calls its node
  std::string identity;  ///< the same for ranks on one node, and for no others
  std::string error;     ///< in its options; it stops the run before it starts
};

struct NodeResult {
  std::optional<Report> report;  ///< from the one rank of a node that checks it
  std::string obstacle;          ///< why it can start no PE across
};

/// The ranks that work together in a round. The first runs the exercise.
struct Assignment {
  std::vector<int> ranks;
  std::vector<int> gpus;           ///< of each rank
  std::vector<std::string> uuids;  ///< likewise
  std::uint64_t scale = 1;
  bool same_node = false;
};

/// What the coordinator tells every rank, each round.
struct RoundOrder {
  int round = 0;
  std::optional<Assignment> assignment;
  bool closing = false;  ///< the report is being written, so nobody need take over
  bool over = false;
};

std::string encode(const Greeting& greeting);
std::string encode(const NodeResult& result);
std::string encode(const RoundOrder& order);
std::string encode(const Observations& seen);
// These throw UsageError.
void decode(std::string_view text, Greeting& greeting);
void decode(std::string_view text, NodeResult& result);
void decode(std::string_view text, RoundOrder& order);
void decode(std::string_view text, Observations& seen);

}  // namespace gpuvet::cluster
