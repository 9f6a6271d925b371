#pragma once

// What ranks say to each other, as JSON.

#include "model/rdma.hpp"
#include "model/report.hpp"

namespace gpuvet::cluster {

/// The first message, which every rank sends to all others.
struct Handshake {
  std::string host;      ///< what the report calls its node
  std::string identity;  ///< the same for ranks on one node, and for no others
  std::string error;     ///< in its options; it stops the run before it starts
};

/// Why a rank cannot run a library's exercise across.
struct Obstacle {
  Check check{};
  std::string reason;
};

struct NodeResult {
  std::optional<Report> report;  ///< from the one rank of a node that checks it
  std::vector<Obstacle> obstacles;
  std::string hca_list;  ///< NCCL_IB_HCA, as a job on that node would see it
};

/// The GPUs that work together in a round. The rank of the first runs the exercises.
struct Assignment {
  std::vector<int> ranks;          ///< of each GPU; those of one rank stand together
  std::vector<int> gpus;           ///< likewise
  std::vector<std::string> uuids;  ///< likewise
  std::vector<std::string> hosts;  ///< likewise
  std::vector<std::vector<RdmaPort>>
      ports;  ///< for RDMA, of each rank by rail, and then `gpus` is empty
  std::uint64_t scale = 1;
  std::vector<Check> checks;  ///< the exercises, in the order in which they run
  bool rdma = false;          ///< all the nodes show RDMA adapters
  bool network_only = false;  ///< NVLink between the nodes is turned off
  bool patient = false;       ///< a library was slow to start between them, and gets longer

  bool same_node() const { return hosts.front() == hosts.back(); }
};

struct PairTests {
  std::vector<PairTest> of_rails;
  std::vector<PairTest> of_gpus;
};

/// What the coordinator tells every rank, each round.
struct RoundOrder {
  int round = 0;
  std::optional<Assignment> assignment;
  bool closing = false;  ///< the report is being written, so nobody need take over
  bool over = false;
  PairTests done;  ///< since the last order, for the ranks that would take over
};

std::string encode(const Handshake& greeting);
std::string encode(const NodeResult& result);
std::string encode(const RoundOrder& order);
std::string encode(const Observations& seen);
// These throw UsageError.
void decode(std::string_view text, Handshake& greeting);
void decode(std::string_view text, NodeResult& result);
void decode(std::string_view text, RoundOrder& order);
void decode(std::string_view text, Observations& seen);

}  // namespace gpuvet::cluster
