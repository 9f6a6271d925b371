// clang-format off
// nvcc -arch=native -rdc=true -o hello_nvshmem hello_nvshmem.cu -I$NVSHMEM_HOME/include -L$NVSHMEM_HOME/lib -Xlinker -rpath=$NVSHMEM_HOME/lib -l:libnvshmem_host.so.3 -lnvshmem_device
// clang-format on
//
// Each PE (processing element: one process, on one GPU) says who it is.
// Run it alone, or as: mpirun -n 2 ./hello_nvshmem

#include <nvshmem.h>
#include <nvshmemx.h>

#include "check.cuh"

int main() {
  // NVSHMEM's default start-up does not understand Open MPI: each process would be PE 0 of 1.
  if (getenv("OMPI_COMM_WORLD_SIZE")) setenv("NVSHMEM_BOOTSTRAP", "MPI", 0);

  int gpus = 0;
  CHECK(cudaGetDeviceCount(&gpus));
  nvshmem_init();
  const int gpu = nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE) % gpus;
  CHECK(cudaSetDevice(gpu));
  nvshmem_barrier_all();  // the first barrier or allocation finishes the start-up on that GPU

  printf("Hello from PE %d of %d, on GPU %d\n", nvshmem_my_pe(), nvshmem_n_pes(), gpu);
  nvshmem_finalize();
}
