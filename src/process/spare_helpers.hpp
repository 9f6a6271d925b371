#pragma once

#include <mutex>

#include "process/helper_group.hpp"

namespace gpuvet::process {

/// Passes helper processes from one exercise to the next, since starting the driver in a process is
/// slow, and slower with each GPU. Only an exercise that ended well gives its helpers, and they
/// then hold no context. After a crash the next exercise finds none, and starts its own.
///
///   spare.promise(8);             // the first exercise has launched eight
///   if (!spare.reserve(8)) ...    // the second would have to launch its own
///   spare.give(group.release());  // the first is over
///   Helpers ranks = spare.take(8);
class SpareHelpers {
 public:
  SpareHelpers() = default;
  SpareHelpers(const SpareHelpers&) = delete;
  SpareHelpers& operator=(const SpareHelpers&) = delete;
  ~SpareHelpers() { stop(); }

  void promise(std::size_t count) { promised_ += count; }
  /// Whether so many have been promised. If so, they will be kept.
  bool reserve(std::size_t count);
  bool wanted() const { return reserved_ > 0; }

  /// Stops those that are not reserved. Several threads may call it at once.
  void give(Helpers helpers);
  /// All of them, or none if there are too few or one has died. The rest are stopped.
  Helpers take(std::size_t count);
  void stop();

 private:
  std::size_t promised_ = 0;
  std::size_t reserved_ = 0;
  std::mutex giving_;
  Helpers idle_;
};

}  // namespace gpuvet::process
