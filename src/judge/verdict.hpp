#pragma once

// The one place where a report gets its verdict, whether it is of a machine, a fleet or a look-up.

#include <functional>

#include "model/report.hpp"

namespace gpuvet::judge {

Severity worst_severity(const std::vector<Finding>& findings);

struct Summary {
  std::string body;              ///< loses its last clauses if it is too long
  std::string_view caveat = {};  ///< follows it, and is never cut
};

/// Puts the findings in order. The verdict is the worst that they, the nodes and `at_least` give.
/// `summary` is asked once it is known; without it, the summary stays.
void conclude(Report& report, Verdict at_least,
              const std::function<Summary(Verdict)>& summary = {});

/// Fills `devices` of a finding that calls for action on GPUs of this machine.
void identify_gpus(Finding& finding, const Machine& machine);

/// For something that goes wrong after a report has been concluded.
void leave_incomplete(Report& report, const std::string& why);

}  // namespace gpuvet::judge
