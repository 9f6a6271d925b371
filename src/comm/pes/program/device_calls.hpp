#pragma once

// The NVSHMEM calls that are made from kernels. nvcc compiles this as C++17.

#include <cuda_runtime_api.h>

namespace gpuvet::pes::device {

struct Transfer {
  char* to;
  const char* from;
  size_t bytes;
  int peer;
  bool put;
};

/// How the bytes of a transfer are shared out among calls.
struct Pieces {
  size_t bytes;      ///< 0 for the size that is fastest
  unsigned threads;  ///< that make one call together: 1, 32, or 0 for a block
  bool blocking;
  bool serial;
};

enum class Atomic { add, fetch_add, compare_swap };

struct Atomics {
  Atomic operation;
  unsigned* word;
  unsigned* fetched_sum;
  unsigned addend;
  unsigned count;
  int peer;
  bool serial;
};

/// How a kernel that waits for a signal ends without it.
struct Patience {
  unsigned long long timeout_ns;
  int* given_up;
};

struct Watch {
  char* slots;    ///< `per_pe` of them for each of `pes`
  char* witness;  ///< laid out alike
  size_t slot_bytes;
  unsigned per_pe;
  unsigned pes;
  size_t first_word;  ///< the index of `slots` within the pattern
  unsigned backdrop;
  Patience patience;
};

/// A kernel that loads on first use waits for those that are running, a watcher among them.
cudaError_t load_kernels();

void move_int(Transfer transfer, int value, cudaStream_t stream);
void move_bytes(Transfer transfer, Pieces pieces, cudaStream_t stream);
void put_flagged(Transfer transfer, bool in_one_call, cudaStream_t stream);
/// `transfer.bytes` is one block for each of `pes`.
void put_to_all(Transfer transfer, unsigned pes, cudaStream_t stream);
/// With no `transfer.from`, it sends back what it gets.
void ping_pong(Transfer transfer, Patience patience, cudaStream_t stream);
void run_atomics(Atomics what, cudaStream_t stream);
void put_word_by_word(Transfer transfer, unsigned seed, cudaStream_t stream);
void quiet(cudaStream_t stream);
void watch(Watch what, cudaStream_t stream);

}  // namespace gpuvet::pes::device
