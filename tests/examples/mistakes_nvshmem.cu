// clang-format off
// nvcc -arch=native -rdc=true -o mistakes_nvshmem mistakes_nvshmem.cu -I$NVSHMEM_HOME/include -L$NVSHMEM_HOME/lib -Xlinker -rpath=$NVSHMEM_HOME/lib -l:libnvshmem_host.so.3 -lnvshmem_device
// clang-format on
//
// The NVSHMEM mistakes and start-up orders of docs/lessons/: `mistakes_nvshmem NAME`.

#include <nvshmem.h>
#include <nvshmemx.h>
#include <unistd.h>

#include <cstdio>
#include <string>

__global__ void get_from(int* to, const int* from) { *to = nvshmem_int_g(from, 1); }

int main(int argc, char** argv) {
  const std::string mistake = argc > 1 ? argv[1] : "";
  if (mistake == "device-first") cudaSetDevice(0);
  nvshmem_init();
  const int after_init = nvshmemx_init_status();
  if (mistake != "no-device") cudaSetDevice(0);
  int* symmetric = static_cast<int*>(nvshmem_calloc(1, sizeof(int)));
  const int me = nvshmem_my_pe();
  printf("PE %d of %d: status %d after nvshmem_init, %d after allocating\n", me, nvshmem_n_pes(),
         after_init, nvshmemx_init_status());
  fflush(stdout);

  const int next = (me + 1) % nvshmem_n_pes();
  int value = 0;
  if (mistake == "host-touch") *symmetric = 1;
  if (mistake == "private-source") printf("got %d\n", nvshmem_int_g(&value, next));
  if (mistake == "private-device-source") {
    int* plain = nullptr;
    cudaMalloc(&plain, sizeof(int));
    get_from<<<1, 1>>>(symmetric, plain);
    printf("%s\n", cudaGetErrorString(cudaDeviceSynchronize()));
  }

  if (me == 1) usleep(100000);  // one PE is always later than another
  nvshmem_int_p(symmetric, 42, next);
  if (mistake != "no-barrier") nvshmem_barrier_all();
  cudaMemcpy(&value, symmetric, sizeof value, cudaMemcpyDeviceToHost);
  printf("PE %d received %d\n", me, value);

  nvshmem_free(symmetric);
  nvshmem_finalize();
}
