#pragma once

#include "measure/copy.hpp"

namespace gpuvet::measure {

/// Work to time: `enqueue` puts it on `queue`, or makes that queue wait for it.
struct Timed {
  Queue queue;
  std::function<void()> enqueue;
  std::function<void()> before = {};  ///< queues what must come just ahead of it, untimed
};

struct Times {
  std::vector<Seconds> each;
  Seconds all{};  ///< from their common start to the last one's end
};

/// Times work by the GPUs' own events. A kernel, the gate, holds it back until all is queued, so
/// that the time spent queueing stays out and all of it starts together.
class GatedTimer {
 public:
  /// Where launches are serialised, a gate would hold up the very thread that must open it.
  explicit GatedTimer(bool gated) : gated_(gated) {}

  /// Returns when all of it has finished. Work that `blocks` its caller cannot wait behind a gate.
  Times time(std::span<const Timed> work, bool blocks = false);

 private:
  bool gated_;
  int expiries_ = 0;
};

}  // namespace gpuvet::measure
