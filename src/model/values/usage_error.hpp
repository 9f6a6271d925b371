#pragma once

#include <stdexcept>

namespace gpuvet {

/// The user asked for something impossible, or gave unreadable input. The message is one line that
/// names the cause, and the exit status is 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace gpuvet
