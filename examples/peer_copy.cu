// nvcc -arch=native -o peer_copy peer_copy.cu
//
// Copies one buffer from GPU 0 to GPU 1, directly and through the host, and times and checks each
// copy. With only one GPU, both buffers are on it. peer_bandwidth.cu does the same at many sizes.

#include <numeric>
#include <vector>

#include "check.cuh"

constexpr size_t count = size_t{64} << 20;
constexpr size_t bytes = count * sizeof(int);

// Returns the milliseconds that the copy took. GPU `from` must be the current one.
float time_copy(bool direct, int* target, int to, const int* source, int from, int* host) {
  cudaStream_t stream;
  cudaEvent_t start, stop;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreate(&stop));

  CHECK(cudaEventRecord(start, stream));
  if (direct) {
    CHECK(cudaMemcpyPeerAsync(target, to, source, from, bytes, stream));
  } else {
    CHECK(cudaMemcpyAsync(host, source, bytes, cudaMemcpyDefault, stream));
    CHECK(cudaMemcpyAsync(target, host, bytes, cudaMemcpyDefault, stream));
  }
  CHECK(cudaEventRecord(stop, stream));
  CHECK(cudaEventSynchronize(stop));

  float milliseconds = 0;
  CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
  CHECK(cudaEventDestroy(start));
  CHECK(cudaEventDestroy(stop));
  CHECK(cudaStreamDestroy(stream));
  return milliseconds;
}

int main() {
  int gpus = 0;
  CHECK(cudaGetDeviceCount(&gpus));
  const int from = 0;
  const int to = gpus > 1 ? 1 : 0;
  int peers = 0;
  if (from != to) CHECK(cudaDeviceCanAccessPeer(&peers, from, to));

  int *source, *target, *host;
  CHECK(cudaSetDevice(to));
  CHECK(cudaMalloc(&target, bytes));
  if (peers) CHECK(cudaDeviceEnablePeerAccess(from, 0));
  CHECK(cudaSetDevice(from));
  CHECK(cudaMalloc(&source, bytes));
  if (peers) CHECK(cudaDeviceEnablePeerAccess(to, 0));
  CHECK(cudaMallocHost(&host, bytes));

  printf("Copying %zu MiB from GPU %d to GPU %d\n", bytes >> 20, from, to);
  if (from != to && !peers) printf("Without peer access, both copies go through the host.\n");

  std::vector<int> sent(count), arrived(count);
  int first_value = 0;
  size_t errors = 0;
  for (const bool direct : {true, false}) {
    // The first copy on a path sets things up, so the time of the second counts.
    float milliseconds = 0;
    for (int round = 0; round < 2; ++round) {
      std::iota(sent.begin(), sent.end(), ++first_value);  // new data, so that a lost copy shows
      CHECK(cudaMemcpy(source, sent.data(), bytes, cudaMemcpyDefault));
      milliseconds = time_copy(direct, target, to, source, from, host);
      CHECK(cudaMemcpy(arrived.data(), target, bytes, cudaMemcpyDefault));
      for (size_t i = 0; i < count; ++i) errors += arrived[i] != sent[i];
    }
    printf("%-17s %7.3f ms %8.1f GB/s\n", direct ? "Direct:" : "Through the host:", milliseconds,
           bytes / 1e6 / milliseconds);
  }

  CHECK(cudaFreeHost(host));
  CHECK(cudaFree(source));
  CHECK(cudaFree(target));
  printf("Elements: %zu, Errors: %zu\n", count, errors);
  return errors == 0 ? 0 : 1;
}
