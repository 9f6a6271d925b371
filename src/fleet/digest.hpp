#pragma once

#include "model/report.hpp"

namespace gpuvet::fleet {

/// Gives a node's report its digest, unless it has one. The rates leave out what says nothing of
/// the hardware: a busy GPU's figures, and those that the judge only shows. Of repeats they take
/// the middle one. Any thread may call it.
void add_digest(Report& node);

/// The same, and then lets go of the bulk that no rule on many nodes reads. What is left serves
/// every output but those that hold the nodes' own reports.
void keep_only_compared(Report& node);

}  // namespace gpuvet::fleet
