#pragma once

#include <ctime>
#include <memory>

#include "fleet/assess.hpp"

namespace gpuvet::fleet {

struct SavedReport {
  std::string path;
  std::time_t time = 0;  ///< when its run started, or else when the file was written
  Report report;
  std::string loss;  ///< why a report on many nodes had none of this one
  /// What that report could not do, which holds as long as it speaks for this node.
  std::shared_ptr<const std::vector<Skip>> left_undone;
};

/// A report on many nodes as one for each, with what only the whole could find.
std::vector<SavedReport> split_by_node(SavedReport saved);

/// Machines can share a name. Without UUIDs, as when the driver is broken, nobody can tell.
bool has_other_gpus(const Machine& one, const Machine& other);
/// Whether the later run took in each GPU that the earlier did, whatever CUDA numbered them.
bool checks_same_gpus(const Report& later, const Report& earlier);
/// A later pass of one GPU, of one check, for a shorter time or to a lower standard says nothing of
/// an earlier fault.
bool checks_as_much(const Report& later, const Report& earlier);

struct NodeFilter {
  std::vector<std::string> expected;  ///< hosts
  /// A report from before this is stale.
  std::optional<std::time_t> fresh_since;
};

/// Settles which report speaks for which node, and which nodes have none.
FleetEvidence select_nodes(std::vector<SavedReport> saved, const NodeFilter& filter);

}  // namespace gpuvet::fleet
