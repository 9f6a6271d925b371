#pragma once

#include <map>
#include <string>
#include <vector>

namespace gpuvet::sim {

struct Hardware;

/// One `--fault name:key=value,...`, with exactly the keys that its kind takes.
struct Fault {
  std::string spec;  ///< as it was typed
  std::string name;
  std::map<std::string, double, std::less<>> values;

  /// Every key but `factor` and `age` holds a whole number, or the number of a name.
  int whole(const std::string& key) const { return static_cast<int>(values.at(key)); }
};

/// Throws UsageError for an unknown name, and for an unknown, missing or malformed key.
std::vector<Fault> parse_faults(const std::vector<std::string>& specs);

/// Throws UsageError for a fault that makes no sense on this machine.
void plant(const std::vector<Fault>& faults, Hardware& hardware);

}  // namespace gpuvet::sim
