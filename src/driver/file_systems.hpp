#pragma once

// `statvfs` with a deadline. On a dead mount the call never returns, and the thread that made it
// can be past killing. So a child process makes the calls, and holds nothing that others wait for.
//
//   const PendingAnswers pending = ask_file_systems_in_child({"/tmp", "/home"});
//   ...  // other work
//   if (pending(Seconds{2})[1].silent) ...

#include <functional>
#include <string>
#include <vector>

#include "model/values/units.hpp"

namespace gpuvet::driver {

/// All zeros say that nothing is known.
struct FileSystemAnswer {
  bool silent = false;
  int error = 0;  ///< an errno
  bool read_only = false;
  Bytes size;
  Bytes free;
  std::uint64_t inodes = 0;
  std::uint64_t free_inodes = 0;
};

/// Gives an answer for each path, and waits no longer than until that long after the question. It
/// is called once.
using PendingAnswers = std::function<std::vector<FileSystemAnswer>(Seconds timeout)>;

PendingAnswers ask_file_systems_in_child(const std::vector<std::string>& paths);

}  // namespace gpuvet::driver
