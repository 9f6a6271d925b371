#pragma once

#include <string>
#include <vector>

#include "process/descriptor.hpp"

namespace gpuvet::run {

/// Keeps other runs of gpuvet off some GPUs, since two at once would each find them slow. It holds
/// a socket in Linux's abstract namespace for each. That needs no file and no rights, and ends
/// with the process.
class Reservation {
 public:
  /// Takes all or none, so that two runs never wait for each other. Where there are no such
  /// sockets, it succeeds.
  bool take(std::vector<std::string> names);

 private:
  std::vector<process::Descriptor> sockets_;
};

}  // namespace gpuvet::run
