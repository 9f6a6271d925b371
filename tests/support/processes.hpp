#pragma once

// Finds the helpers of a running gpuvet.

#include <fmt/format.h>

#include "model/values/text.hpp"
#include "support/program.hpp"

namespace gpuvet::test {

inline pid_t parent_of(pid_t process) {
  const std::string stat = contents_of(fmt::format("/proc/{}/stat", process));
  const std::size_t name_end = stat.rfind(')');
  return name_end == std::string::npos ? 0 : std::stoi(stat.substr(name_end + 4));
}

/// The grandchildren of `run` whose command line holds `text`, with spaces between arguments.
inline std::vector<pid_t> descendants(pid_t run, std::string_view text) {
  std::vector<pid_t> found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto process = parse_number<pid_t>(entry.path().filename().string());
    if (!process || parent_of(parent_of(*process)) != run) continue;
    std::string command = contents_of(entry.path() / "cmdline");
    std::replace(command.begin(), command.end(), '\0', ' ');
    if (contains(command, text)) found.push_back(*process);
  }
  return found;
}

}  // namespace gpuvet::test
