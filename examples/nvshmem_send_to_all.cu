// clang-format off
// nvcc -arch=native -rdc=true -o nvshmem_send_to_all nvshmem_send_to_all.cu -I$NVSHMEM_HOME/include -L$NVSHMEM_HOME/lib -Xlinker -rpath=$NVSHMEM_HOME/lib -l:libnvshmem_host.so.3 -lnvshmem_device
// clang-format on
//
// PE 0 sends each PE a value. Each PE checks its own, and the errors are totalled over all PEs.
// Run it as: mpirun -n 4 ./nvshmem_send_to_all [PE]
// PE 0 leaves out the PE that is named, to show that the check can fail.

#include "nvshmem_steps.cuh"

// Fresh memory often holds 0, and a value meant for another PE must not pass either.
int value_for(int pe) { return 7000001 + 1000 * pe; }

int main(int argc, char** argv) {
  char* rest = nullptr;
  const long left_out = argc > 1 ? strtol(argv[1], &rest, 10) : -1;
  if (argc > 2 || (rest && (*rest || rest == argv[1] || left_out < 0))) {
    fprintf(stderr,
            "Usage: nvshmem_send_to_all [PE], where PE is the number of one to leave out\n");
    return 2;
  }

  start_pe();
  const int me = nvshmem_my_pe();
  int* outbox = symmetric_int(-1);
  int* inbox = symmetric_int(-1);

  for (int pe = 0; me == 0 && pe < nvshmem_n_pes(); ++pe) {
    if (pe == left_out) continue;
    store(outbox, value_for(pe));
    nvshmem_int_put(inbox, outbox, 1, pe);
    nvshmem_quiet();  // waits until the put is complete
  }
  nvshmem_barrier_all();

  const int received = load(inbox);
  const bool right = received == value_for(me);
  printf("PE %d received %d, which is %s\n", me, received, right ? "right" : "wrong");

  nvshmem_free(outbox);
  nvshmem_free(inbox);
  return finish_pe(right ? 0 : 1);
}
