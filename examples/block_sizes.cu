// nvcc -arch=native -o block_sizes block_sizes.cu
//
// Times the same work at several block sizes, to show that a GPU runs whole warps of 32 threads.
// Usage: block_sizes [THREADS...]

#include <cstring>
#include <vector>

#include "check.cuh"

constexpr unsigned count = 1 << 24;
constexpr size_t bytes = count * sizeof(float);

// With one addition the kernel waits for memory. With thousands it waits for arithmetic.
template <int additions>
__global__ void add(float* sums, const float* values) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const float value = values[i];
  float sum = value;
#pragma unroll 64
  for (int step = 0; step < additions; ++step) sum += value;
  sums[i] = sum;
}

// Small whole numbers, so that every sum is exact.
std::vector<float> multiples(int factor) {
  std::vector<float> values(count);
  for (unsigned i = 0; i < count; ++i) values[i] = factor * (1 + i % 1009);
  return values;
}

template <int additions>
float milliseconds(unsigned threads, float* gpu_sums, const float* gpu_values) {
  const unsigned blocks = (count + threads - 1) / threads;
  cudaEvent_t start, stop;
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreate(&stop));
  CHECK(cudaMemset(gpu_sums, 0, bytes));

  constexpr int launches = 5;
  add<additions><<<blocks, threads>>>(gpu_sums, gpu_values);  // the first launch loads the kernel
  CHECK(cudaEventRecord(start));
  for (int i = 0; i < launches; ++i) add<additions><<<blocks, threads>>>(gpu_sums, gpu_values);
  CHECK(cudaGetLastError());
  CHECK(cudaEventRecord(stop));
  CHECK(cudaEventSynchronize(stop));
  float elapsed = 0;
  CHECK(cudaEventElapsedTime(&elapsed, start, stop));
  CHECK(cudaEventDestroy(start));
  CHECK(cudaEventDestroy(stop));

  static const std::vector<float> expected = multiples(additions + 1);
  static std::vector<float> sums(count);
  CHECK(cudaMemcpy(sums.data(), gpu_sums, bytes, cudaMemcpyDeviceToHost));
  if (memcmp(sums.data(), expected.data(), bytes) != 0) {
    fprintf(stderr, "The sums are wrong with %u threads a block.\n", threads);
    exit(1);
  }
  return elapsed / launches;
}

int main(int argc, char** argv) {
  std::vector<unsigned> sizes;
  for (int i = 1; i < argc; ++i) {
    char* rest = nullptr;
    const long threads = strtol(argv[i], &rest, 10);
    if (*rest || threads < 1 || threads > 1024) {
      fprintf(stderr, "Usage: block_sizes [THREADS...], each from 1 to 1024\n");
      return 2;
    }
    sizes.push_back(threads);
  }
  if (sizes.empty()) sizes = {8, 16, 32, 33, 48, 64, 65, 100, 128, 256, 512, 1024};

  float *gpu_values, *gpu_sums;
  CHECK(cudaMalloc(&gpu_values, bytes));
  CHECK(cudaMalloc(&gpu_sums, bytes));
  CHECK(cudaMemcpy(gpu_values, multiples(1).data(), bytes, cudaMemcpyHostToDevice));

  printf("Threads  Warps  Lanes used  4096 additions  1 addition\n");
  for (const unsigned threads : sizes) {
    const unsigned warps = (threads + 31) / 32;
    const float arithmetic = milliseconds<4096>(threads, gpu_sums, gpu_values);
    const float memory = milliseconds<1>(threads, gpu_sums, gpu_values);
    printf("%7u  %5u  %9.0f%%  %11.2f ms  %7.3f ms\n", threads, warps,
           100.0 * threads / (32 * warps), arithmetic, memory);
  }
  CHECK(cudaFree(gpu_values));
  CHECK(cudaFree(gpu_sums));
  printf("Every sum was right.\n");
}
