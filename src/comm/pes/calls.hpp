#pragma once

// All that the exercise can ask of a PE.

#include <vector>

#include "kernels/pattern.hpp"
#include "model/observations.hpp"

namespace gpuvet::pes {

using Seed = kernels::Word;
constexpr Bytes word_size{sizeof(kernels::Word)};
constexpr Bytes signal_size{sizeof(std::uint64_t)};

/// Where an NVSHMEM call is made.
enum class Origin { host, stream, kernel };
constexpr auto names_of(Origin) { return names("from the host", "on a stream", "from a kernel"); }

enum class Way { put, get };
constexpr auto names_of(Way) { return names("put", "get"); }

enum class Form {
  integer,       ///< one `int`, by value
  blocking,      ///< bytes
  non_blocking,  ///< bytes, complete only after a quiet or a barrier
  flagged,       ///< a non-blocking put of all but the last 8 bytes, a fence, and those as a signal
  word_by_word,  ///< a put and a quiet for each word of the pattern `seed`, from a kernel
  signalled,     ///< like `flagged`, as one put-with-signal from a kernel
  to_all,        ///< from a kernel: `at` and `source` have a block for each PE, as in an all-to-all
  /// From a kernel: puts each 8 bytes with a signal, and waits for the peer's `echo` of them. The
  /// signal is the 8 bytes that follow `at`.
  ping,
  // From a kernel, `count` times on the word at `at.start`.
  add,           ///< adds `value`
  fetch_add,     ///< adds 1, and adds what it fetched to its own word at `source`
  compare_swap,  ///< adds 1, by trying until no other thread has come between
};
constexpr bool has_signal(Form form) { return form == Form::flagged || form == Form::signalled; }
constexpr bool is_atomic(Form form) { return form >= Form::add; }

/// Part of the PE's symmetric allocation.
struct Span {
  Bytes start;
  Bytes size;
  Bytes end() const { return start + size; }
};

enum class Verb {
  open,         ///< make the context
  free_memory,  ///< answers `bytes`
  init,         ///< with a heap of `at.size`; answers its number as `value`, and `count`
  allocate,     ///< `at.size` of symmetric memory, which later calls address
  release,
  finalize,

  fill,    ///< `at` with the pattern `seed`
  poke,    ///< `value` to `at.start`
  peek,    ///< answers the `value` at `at.start`
  fetch,   ///< copy `at` to the host, for `expect`
  expect,  ///< `at` holds the pattern `seed` from `source` on; the rest of `around`, `backdrop`
  verify,  ///< `at` holds the pattern `seed`; checked on the GPU

  transfer,  ///< from `source` to `at`, one of which is on `peer`
  timed,     ///< the same, alone; answers `time`
  quiet,
  barrier,
  /// `around` is a block for each PE, made of slots of `at.size`. Starts a kernel that copies each
  /// slot to its place from `at.start` on, as soon as its signal is no longer `backdrop`.
  watch,
  echo,       ///< starts a kernel that sends each `ping` in `at` back to `peer`
  end_watch,  ///< answers the `count` of signals that this PE has given up on
};

struct Call {
  Verb verb = Verb::open;
  Origin origin = Origin::host;
  Way way = Way::put;
  Form form = Form::blocking;
  int peer = 0;
  int value = 0;
  Span at;
  Bytes source;
  Seed seed = 0;
  Seed backdrop = 0;
  Span around;
  bool to_the_end = false;  ///< a timed transfer takes in a quiet
  bool together = false;    ///< all PEs time a transfer, and a barrier lines up their starts

  // How bytes and atomics are shared out.
  Bytes piece;  ///< the size of one call on a stream or from a kernel; 0 for the usual
  ThreadGroup scope = ThreadGroup::block;
  bool serial = false;  ///< one group makes all the calls, and each is complete before the next
  int count = 1;        ///< of atomics
};

struct Answer {
  int value = 0;
  int count = 0;
  Bytes bytes;
  Seconds time{};

  std::uint64_t bad_words = 0;
  Bytes first_bad;         ///< from the start of the allocation
  kernels::Word bits = 0;  ///< those that differ there
  bool outside = false;    ///< bytes around `at` changed
};

/// What one PE does in one turn. Its stream is idle again when the turn ends.
using Script = std::vector<Call>;
/// One for each call.
using Answers = std::vector<Answer>;

}  // namespace gpuvet::pes
