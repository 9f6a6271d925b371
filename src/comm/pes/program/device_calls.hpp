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

struct Watch {
  char* slots;    ///< `per_pe` of them for each of `pes`
  char* witness;  ///< laid out alike
  size_t slot_bytes;
  unsigned per_pe;
  unsigned pes;
  size_t first_word;  ///< the index of `slots` within the pattern
  unsigned backdrop;
  unsigned long long timeout_ns;
  int* given_up;
};

/// A kernel that loads on first use waits for those that are running, a watcher among them.
cudaError_t load_kernels();

void move_int(Transfer transfer, int value, cudaStream_t stream);
void move_blocking(Transfer transfer, cudaStream_t stream);
void move_non_blocking(Transfer transfer, cudaStream_t stream);
void put_flagged(Transfer transfer, cudaStream_t stream);
void put_word_by_word(Transfer transfer, unsigned seed, cudaStream_t stream);
void quiet(cudaStream_t stream);
void watch(Watch what, cudaStream_t stream);

}  // namespace gpuvet::pes::device
