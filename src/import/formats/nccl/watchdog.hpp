#pragma once

// What the lines of PyTorch's NCCL watchdog say about which rank held the others up.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace gpuvet::importer {

class WatchdogLog {
 public:
  /// Takes any line with its prefixes, which hold the rank.
  void read(std::string_view line);
  std::vector<std::string> notes() const;

 private:
  std::map<int, std::string> timed_out_;  ///< the collective in which each rank waited
  std::map<int, std::int64_t> enqueued_;  ///< the number of the last that each rank started
};

}  // namespace gpuvet::importer
