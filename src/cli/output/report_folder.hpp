#pragma once

// The folder of --report-dir. Both of these throw UsageError.

#include "model/report.hpp"

namespace gpuvet::cli {

/// Makes the folder if need be, tries it, and returns the file for `host`'s report in it.
std::string prepare_report_file(const std::string& folder, const std::string& host);

/// Replaces the node's last report. If that one failed, it stays under another name until a run has
/// checked as much, so that a narrower pass hides no fault.
void save_in_folder(const std::string& folder, const Report& report, bool redacted);

}  // namespace gpuvet::cli
