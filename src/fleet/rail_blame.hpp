#pragma once

#include "fleet/rail_tests.hpp"

namespace gpuvet::fleet {

enum class NetworkPart {
  port,     ///< one adapter, its cable and the switch's port
  node,     ///< all of one node's rails
  group,    ///< neighbouring nodes whose ports all went wrong, as behind a bad switch
  uplinks,  ///< nodes that do well with each other and not with the rest
  spine,    ///< the nodes fall into such groups, and none is the main one
  rail,     ///< no pair did well on it
  path,     ///< between two nodes, each of which did well with others
};

/// The part of the network that explains some faulty RDMA tests.
struct RailCulprit {
  NetworkPart part = NetworkPart::port;
  std::vector<std::string> hosts;
  std::set<int> rails;
  std::vector<const PairTest*> tests;  ///< the gravest first
};

/// The fewest parts that explain all the faulty ones of `tests`, which are graded.
std::vector<RailCulprit> blame_rails(const std::vector<PairTest>& tests);

}  // namespace gpuvet::fleet
