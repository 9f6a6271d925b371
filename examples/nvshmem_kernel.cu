// clang-format off
// nvcc -arch=native -rdc=true -o nvshmem_kernel nvshmem_kernel.cu -I$NVSHMEM_HOME/include -L$NVSHMEM_HOME/lib -Xlinker -rpath=$NVSHMEM_HOME/lib -l:libnvshmem_host.so.3 -lnvshmem_device
// clang-format on
//
// A kernel puts a value to the next PE and gets one from it, with no help from the CPU.
// Run it as: mpirun -n 2 ./nvshmem_kernel

#include "nvshmem_steps.cuh"

__global__ void put_and_get(int* inbox, int* fetched, const int* offer) {
  const int me = nvshmem_my_pe();
  const int next = (me + 1) % nvshmem_n_pes();
  nvshmem_int_p(inbox, 100 + me, next);
  *fetched = nvshmem_int_g(offer, next);
  nvshmem_quiet();  // the host's barrier completes only what the host has put
}

int main() {
  start_pe();
  const int me = nvshmem_my_pe();
  const int pes = nvshmem_n_pes();
  int* inbox = symmetric_int(-1);
  int* fetched = symmetric_int(-1);
  int* offer = symmetric_int(200 + me);

  put_and_get<<<1, 1>>>(inbox, fetched, offer);
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
  nvshmem_barrier_all();

  const int received = load(inbox);
  const int got = load(fetched);
  printf("PE %d received %d and got %d\n", me, received, got);

  for (int* symmetric : {inbox, fetched, offer}) nvshmem_free(symmetric);
  return finish_pe((received != 100 + (me + pes - 1) % pes) + (got != 200 + (me + 1) % pes));
}
