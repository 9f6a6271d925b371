#pragma once

// Each kind of fault: the keys that it takes, and what it does to the hardware.

#include <span>

#include "model/values/usage_error.hpp"
#include "sim/faults.hpp"

namespace gpuvet::sim {

struct FaultKind {
  std::string_view name;
  std::string_view keys;
  void (*plant)(const Fault&, Hardware&);
  std::string_view optional_key;
};

/// In the order in which they are planted.
std::span<const FaultKind> fault_kinds();

inline void need(bool met, const std::string& otherwise) {
  if (!met) throw UsageError(otherwise);
}

}  // namespace gpuvet::sim
