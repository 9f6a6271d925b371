#pragma once

// The one way that a process is started. libgpuvet holds it too, so it uses no other folder.

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

namespace gpuvet::process {

using Environment = std::map<std::string, std::string>;

/// What this process passes on to those that it starts.
Environment current_environment();

/// Gives a child one variable that its own children do not get. A value that is there already
/// stays, and is passed on.
void set_for_child_only(Environment& environment, const std::string& name,
                        const std::string& value);

struct Launch {
  std::string program;                 ///< a path, unless `on_path`
  std::vector<std::string> arguments;  ///< with its own name first
  Environment environment;
  /// Its standard input, output and error. -1 leaves it this process's own.
  int input = -1;
  int output = -1;
  int errors = -1;
  std::vector<int> inherited;  ///< stay open in it, under the same numbers; these need an `input`
  bool on_path = false;
  bool own_group = false;  ///< so that one signal can end it and all its children
  /// For a caller that is not gpuvet: the child gets none of its other files, and none of the
  /// signals that it blocks or ignores.
  bool isolated = false;
};

/// Executes the program afresh, since CUDA does not survive a fork. Throws std::system_error.
pid_t spawn(Launch launch);

}  // namespace gpuvet::process
