#pragma once

#include "fleet/node_selection.hpp"

namespace gpuvet::cli {

struct SavedReports {
  std::vector<fleet::SavedReport> reports;  ///< one for each node of a report on many
  std::vector<fleet::Absence> damaged;      ///< by file
  bool from_fleet = false;                  ///< some came from such a report
  bool stand_ins = false;                   ///< whose hosts were redacted
};

/// How much of each node's report stays in memory.
enum class Keep { compared, whole };

/// Reads files, and the .json files of folders less those in `ignored`. Throws UsageError for a
/// path that does not exist.
SavedReports read_reports(const std::vector<std::string>& paths, Keep keep,
                          const std::vector<std::string>& ignored = {});

}  // namespace gpuvet::cli
