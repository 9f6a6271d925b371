#pragma once

// Other tools' output, as evidence for the judge.

#include <functional>

#include "import/piece.hpp"

namespace gpuvet::importer {

/// Over all the files of one call, after decompression.
constexpr Bytes most_input = mib(64);

struct Source {
  std::string name;  ///< for error messages
  std::string bytes;
};

struct Imported {
  Evidence evidence;
  std::optional<Report> saved;  ///< when the input was one gpuvet report and nothing else
  /// The gpuvet reports in it that hold what only a later gpuvet can judge.
  std::vector<Report> from_later;
  std::string account;  ///< a sentence on what was read as what
};

/// Reads every output in every source, as descriptions of one machine. Throws UsageError for a
/// source that holds nothing known, for input over a limit, and for sources that contradict
/// each other about which GPU is which.
Imported read(const std::vector<Source>& sources, const Hints& hints = {});

}  // namespace gpuvet::importer
