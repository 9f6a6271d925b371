#pragma once

// How long the supervisor waits for a silent worker. A worker times its own waits for the GPU, so
// silence means a driver call that has not returned.

#include "model/step.hpp"
#include "model/values/clock.hpp"

namespace gpuvet::run {

struct Wait {
  Seconds length;
  bool hurried = false;  ///< it is shorter than usual, so as to end before the time limit
};

class Patience {
 public:
  Patience(Seconds step_timeout, std::optional<Seconds> time_limit)
      : step_timeout_(step_timeout),
        limit_(time_limit ? after(*time_limit) : Clock::time_point::max()) {}

  Clock::time_point limit() const { return limit_; }

  /// It is never hurried: nothing tells a slow start from one that will not end.
  Wait for_start() const;
  Wait for_discovery() const;
  /// The first wait leaves most of the time to the second, for the same step alone.
  Wait for_round(const Round& round, const Machine& machine, bool second) const;
  Wait for_clean_up() const;
  /// For a worker that has been killed.
  Wait for_exit(const Machine& machine) const;

 private:
  /// `usual`, or else that share of the time that is left, but no less than `least`.
  Wait within_limit(Seconds usual, double share, Seconds least) const;

  Seconds step_timeout_;
  Clock::time_point limit_;
};

}  // namespace gpuvet::run
