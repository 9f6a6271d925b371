#pragma once

#include <optional>

#include "model/values/clock.hpp"
#include "process/spawn.hpp"

namespace gpuvet::process {

struct Exit {
  int signal = 0;  ///< that killed it
  int status = 0;  ///< that it exited with, when there was no signal
};

/// A process of this one's. No member waits without a deadline, and destroying it kills it.
class Child {
 public:
  /// Throws std::system_error.
  explicit Child(const Launch& launch) : pid_(spawn(launch)), own_group_(launch.own_group) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  /// How it ended, if it does within `timeout`.
  std::optional<Exit> wait(Seconds timeout) const;
  /// With its group, if it has its own.
  void kill() const;
  /// Kills it and waits. Empty when it is stuck in the kernel, and has to be left.
  std::optional<Exit> end(Seconds timeout);
  /// The paths of its open files, a line each.
  std::string open_files() const;
  /// Stopped by a signal, or stuck in the kernel.
  bool frozen() const;

 private:
  pid_t pid_;
  bool own_group_;
  bool ended_ = false;
};

/// What a command prints within ten seconds, errors too. Throws std::system_error.
std::string output_of(const std::vector<std::string>& command, const Environment& environment);

}  // namespace gpuvet::process
