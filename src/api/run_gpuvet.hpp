#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gpuvet/gpuvet.hpp"

namespace gpuvet::api {

struct Finished {
  std::string program;
  std::string output;
  std::string errors;
  /// Absent when the caller ignores SIGCHLD or reaps every child itself, so nothing depends on it.
  std::optional<int> status;

  /// What gpuvet said was wrong, without its name; empty if it said nothing.
  std::string complaint() const;
  /// The complaint, or else how the program ended.
  Error failure() const;
};

/// Runs `program`, or the installed one if that is empty, to its end. Throws Error.
Finished run_gpuvet(const std::string& program, std::vector<std::string> arguments,
                    const std::string& input = {});

/// "cannot ACTION: No such file or directory".
Error system_failure(const std::string& action, int number);

}  // namespace gpuvet::api
