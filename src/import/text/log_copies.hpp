#pragma once

#include <map>
#include <string_view>
#include <unordered_set>

namespace gpuvet::importer {

/// A bug report holds the kernel's log several times: from dmesg, the system log and the journal.
/// The plain lines must outlive this.
class LogCopies {
 public:
  /// Whether the line is a copy of one that was added.
  bool repeats(std::string_view line);
  void add(std::string_view line);

 private:
  std::unordered_set<std::string_view> records_;
  /// By time of day and message: lines with the kernel's own stamp, less those without it.
  std::map<std::pair<std::string_view, std::string_view>, int> surplus_;
};

}  // namespace gpuvet::importer
