#pragma once

#include "model/report.hpp"

namespace gpuvet::cli {

/// Whose exit statuses to use. `npd` is Kubernetes' node-problem-detector.
enum class Convention { gpuvet, nagios, npd };
constexpr auto names_of(Convention) { return names("gpuvet", "nagios", "npd"); }

int status_of(Verdict verdict, bool strict, Convention convention);
/// To Nagios, gpuvet's own 2 would mean that the hardware is in a critical state.
int usage_status(Convention convention);
/// What `--exit-codes` says, even in a command line that cannot be parsed.
Convention convention_among(const std::vector<std::string>& arguments);

}  // namespace gpuvet::cli
