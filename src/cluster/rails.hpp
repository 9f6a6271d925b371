#pragma once

// The coordinator's side of RDMA between nodes: which ports make a rail, and which nodes meet.

#include "cluster/across.hpp"

namespace gpuvet::cluster {

/// A rank whose node can send RDMA.
struct RailNode {
  int rank = 0;
  const Machine* machine = nullptr;
  std::vector<RdmaPort> ports;
  std::map<int, RdmaPort> by_rail;  ///< `assign_rails` fills it
  bool lost = false;
};

/// The ports that a job on that node would send through. Only one beside a GPU uses GPU memory,
/// since any other would measure the way to its GPU and not its cable.
std::vector<RdmaPort> ports_between_nodes(const Report& report, std::string_view hca_list);

/// A rail is the ports at the same place in each node. They are matched by their PCI addresses, so
/// a node that has lost an adapter still has the others on the right rails. A node of another build
/// is matched by the order of its ports if it has as many as most nodes, and otherwise gets no
/// rail.
void assign_rails(std::vector<RailNode>& nodes);

/// All rails work at once. Each node meets its two neighbours by name, and two nodes far away. Then
/// the nodes that are in doubt meet healthy ones, in at most three more rounds. Adds to `tests`
/// after each round, and marks lost nodes. Returns what could not be set up.
std::vector<Skip> run_rails(std::vector<RailNode>& nodes, const RoundRunner& run_round,
                            std::vector<PairTest>& tests);

/// The nodes with a port that met no other node's, by the reason.
std::map<std::string, std::vector<std::string>> untested_rails(const std::vector<RailNode>& nodes,
                                                               const std::vector<PairTest>& tests);

}  // namespace gpuvet::cluster
