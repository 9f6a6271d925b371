#pragma once

// What the NVSHMEM programs after hello_nvshmem.cu have in common.

#include <nvshmem.h>
#include <nvshmemx.h>

#include "check.cuh"

// The start of hello_nvshmem.cu, which explains it.
inline void start_pe() {
  if (getenv("OMPI_COMM_WORLD_SIZE")) setenv("NVSHMEM_BOOTSTRAP", "MPI", 0);
  int gpus = 0;
  CHECK(cudaGetDeviceCount(&gpus));
  nvshmem_init();
  CHECK(cudaSetDevice(nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE) % gpus));
}

// Symmetric memory is on the GPU, so the host reaches it only by copying.
inline void store(int* on_gpu, int value) {
  CHECK(cudaMemcpy(on_gpu, &value, sizeof value, cudaMemcpyHostToDevice));
  CHECK(cudaDeviceSynchronize());  // a small copy can return before it has landed
}

inline int load(const int* on_gpu) {
  int value = 0;
  CHECK(cudaMemcpy(&value, on_gpu, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

// Every PE must make this call. When it returns, every PE's value is in place.
inline int* symmetric_int(int value) {
  int* symmetric = static_cast<int*>(nvshmem_malloc(sizeof(int)));
  if (symmetric == nullptr) {
    fprintf(stderr, "nvshmem_malloc returned NULL\n");
    exit(1);
  }
  store(symmetric, value);
  nvshmem_barrier_all();
  return symmetric;
}

// Adds up every PE's errors, ends NVSHMEM, and returns the exit status. A reduction would be
// shorter, but PEs that share a GPU cannot use one without MPS.
inline int finish_pe(int my_errors) {
  fflush(stdout);
  int* errors = symmetric_int(my_errors);
  int total = 0;
  for (int pe = 0; pe < nvshmem_n_pes(); ++pe) total += nvshmem_int_g(errors, pe);
  if (nvshmem_my_pe() == 0) printf("Total PEs: %d, Errors: %d\n", nvshmem_n_pes(), total);
  nvshmem_free(errors);
  nvshmem_finalize();
  return total == 0 ? 0 : 1;
}
