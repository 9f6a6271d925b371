#pragma once

// Runs jobs on real threads, but one at a time and in a seeded order, so that a seed repeats.

#include <condition_variable>
#include <mutex>
#include <span>

#include "sim/timeline.hpp"

namespace gpuvet::sim {

class ThreadScheduler {
 public:
  ThreadScheduler(Timeline& timeline, std::uint64_t seed) : timeline_(timeline), random_(seed) {}

  /// Time moves only while every job is in here, or has ended.
  bool wait_until(const std::function<bool()>& done, Seconds timeout);
  void run_together(std::span<const std::function<void()>> jobs);

 private:
  struct Runner {
    const std::function<bool()>* done = nullptr;  ///< none until it first waits
    Ticks deadline = never;
    bool satisfied = false;
    std::condition_variable turn;
  };

  /// Moves time on until one of the runners can go on.
  Runner* next_of(std::span<Runner* const> runners);
  void hand_to(Runner* runner);
  void await_turn(Runner& runner);

  Timeline& timeline_;
  Random random_;
  std::vector<Runner*> running_;
  std::mutex mutex_;
  Runner* holder_ = nullptr;
};

}  // namespace gpuvet::sim
