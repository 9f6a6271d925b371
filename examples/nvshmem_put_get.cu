// clang-format off
// nvcc -arch=native -rdc=true -o nvshmem_put_get nvshmem_put_get.cu -I$NVSHMEM_HOME/include -L$NVSHMEM_HOME/lib -Xlinker -rpath=$NVSHMEM_HOME/lib -l:libnvshmem_host.so.3 -lnvshmem_device
// clang-format on
//
// From the host, each PE puts a value to the next PE and gets one from it.
// Run it as: mpirun -n 2 ./nvshmem_put_get

#include "nvshmem_steps.cuh"

int main() {
  start_pe();
  const int me = nvshmem_my_pe();
  const int next = (me + 1) % nvshmem_n_pes();
  const int previous = (me + nvshmem_n_pes() - 1) % nvshmem_n_pes();

  int* outbox = symmetric_int(100 + me);
  int* inbox = symmetric_int(-1);
  int* offer = symmetric_int(200 + me);
  int* fetched = symmetric_int(-1);

  nvshmem_int_put(inbox, outbox, 1, next);   // my outbox to the next PE's inbox
  nvshmem_int_get(fetched, offer, 1, next);  // the next PE's offer to my own memory
  nvshmem_barrier_all();                     // nobody looks until every put has landed

  const int received = load(inbox);
  const int got = load(fetched);
  printf("PE %d received %d from PE %d, and got %d from PE %d\n", me, received, previous, got,
         next);

  for (int* symmetric : {outbox, inbox, offer, fetched}) nvshmem_free(symmetric);
  return finish_pe((received != 100 + previous) + (got != 200 + next));
}
