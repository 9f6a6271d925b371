#pragma once

// Many nodes' reports, made into one. `gpuvet compare`, `gpuvet-mpi` and `gpuvet explain` on
// several hosts all end here.

#include "model/report.hpp"

namespace gpuvet::fleet {

/// A node or a file, and why there is no report of it to rely on.
struct Absence {
  std::string name;
  std::string reason;  ///< a sentence
};

/// All that is known of a set of nodes. Saved reports, a live run under MPI and pasted logs arrive
/// in different forms, and each fills one of these, so that one set of rules judges them all. A
/// node that gave no report is evidence too, and must not be mistaken for one that passed.
///
///   FleetEvidence evidence{.nodes = std::move(reports)};
///   evidence.lost.push_back({"gpu7", "Its rank stopped answering."});
///   const Report report = assess(std::move(evidence), false);
struct FleetEvidence {
  Request request;
  std::vector<Report> nodes;      ///< each with a host of its own
  std::vector<Absence> lost;      ///< by host
  std::vector<Absence> unusable;  ///< by file
  std::vector<Absence> old;       ///< by host: those among `nodes` that have no recent report
  std::vector<PairTest> pair_tests;
  std::vector<PairTest> rail_tests;
  std::optional<PairTest> together;
  std::vector<Report> baseline;
  bool baseline_by_host = false;     ///< or else every node is held to its one report
  std::vector<std::string> retired;  ///< hosts that are neither expected nor fresh
  std::optional<Report> common;      ///< of `explain`: on the input that belongs to no one host
  std::vector<Skip> skipped;
  std::vector<std::string> notes;
};

/// What stands in for the report of a node that gave none.
Report lost_node(const std::string& host);

/// With `strict`, a node with a warning is one to take out.
Report assess(FleetEvidence evidence, bool strict);

}  // namespace gpuvet::fleet
