#pragma once

// What can be learnt from many nodes. Each rule adds findings that name their hosts.
// A rule reads a node's measurements from its digest: see digest.hpp for what else may be gone.

#include "fleet/assess.hpp"
#include "fleet/pair_tests.hpp"
#include "model/tables/codes.hpp"

namespace gpuvet::fleet {

inline Finding about(Code code, Severity severity, std::vector<std::string> hosts) {
  return {.code = code, .severity = severity, .hosts = std::move(hosts)};
}

/// The model of most of its GPUs.
std::string model_of(const Machine& machine);

/// Fills `fleet.groups`, and finds the nodes with fewer GPUs than similar nodes.
void group_nodes(Report& report);
/// Among nodes with the same GPUs, finds those that are wired or set up unlike the rest.
void find_drift(Report& report, const std::vector<int>& alike);
/// Fills each group's series, and finds the nodes that are slower than similar nodes.
void find_outliers(Report& report);
/// Finds the nodes with fewer or slower network adapters than similar nodes.
void find_adapter_faults(Report& report);
/// Fills `fleet.changes`.
void find_regressions(Report& report, const std::vector<Report>& baseline, bool by_host);
/// Grades RDMA's tests between nodes, and names the parts that they show to be faulty.
std::vector<Finding> findings_on_rails(std::vector<PairTest>& tests, const Machines& machines);

/// Judges `fleet.rail_tests`.
void find_rail_faults(Report& report);

/// Judges `fleet.crossings`.
void find_network_faults(Report& report);
/// What NCCL shows of the network as a whole, and of each node's choice of transport.
void find_fabric_faults(Report& report);

/// Empty when the run did not read the adapters, which is not the same as having none.
std::optional<NodeAdapters> adapters_of(const Report& node);

/// A `regression`, if the node has less network bandwidth than its baseline.
std::optional<Finding> find_adapter_regression(const Report& node, const Report& before);

}  // namespace gpuvet::fleet
