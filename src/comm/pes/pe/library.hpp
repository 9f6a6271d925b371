#pragma once

#include "comm/pes/calls.hpp"
#include "driver/context.hpp"

namespace gpuvet::pes {

struct Identity {
  int pe = 0;
  int count = 0;
};

/// What one PE uses of NVSHMEM. Spans in calls are within the latest allocation. Calls throw
/// PeError or driver::CallError, when the library does not end the process instead.
class Library {
 public:
  Library() = default;
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  virtual ~Library() = default;

  /// Calls on a stream and kernels go to `stream`.
  virtual Identity init(driver::Context& context, cu::Stream stream) = 0;
  /// 0 when the heap has no room.
  virtual cu::Address allocate(Bytes size) = 0;
  virtual void release() = 0;
  virtual void finalize() = 0;

  virtual void transfer(const Call& call) = 0;
  virtual void quiet(Origin origin) = 0;
  virtual void barrier(Origin origin) = 0;
  virtual void watch(const Call& call) = 0;
  virtual void echo(const Call& call) = 0;
  /// Waits for a watch or an echo. Returns how many signals were given up on since the last call.
  virtual int end_watch() = 0;
};

}  // namespace gpuvet::pes
