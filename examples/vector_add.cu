// nvcc -arch=native -o vector_add vector_add.cu
//
// Adds the vectors i and 2i on the GPU, and checks every element.
// Usage: vector_add [ELEMENTS]

#include <vector>

#include "check.cuh"

__global__ void add(float* sum, const float* left, const float* right, size_t count) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) sum[i] = left[i] + right[i];  // the last block has threads to spare
}

int main(int argc, char** argv) {
  char* rest = nullptr;
  const long long asked = argc > 1 ? strtoll(argv[1], &rest, 10) : 1000;
  if (argc > 2 || (rest && *rest) || asked < 1 || asked > 1000000000) {
    fprintf(stderr, "Usage: vector_add [ELEMENTS], from 1 to 1000000000\n");
    return 2;
  }
  const size_t count = asked;
  const size_t bytes = count * sizeof(float);

  float *gpu_left, *gpu_right, *gpu_sum;
  CHECK(cudaMalloc(&gpu_left, bytes));
  CHECK(cudaMalloc(&gpu_right, bytes));
  CHECK(cudaMalloc(&gpu_sum, bytes));

  std::vector<float> left(count), right(count), sum(count);
  for (size_t i = 0; i < count; ++i) {
    left[i] = i;
    right[i] = 2 * i;
  }
  CHECK(cudaMemcpy(gpu_left, left.data(), bytes, cudaMemcpyHostToDevice));
  CHECK(cudaMemcpy(gpu_right, right.data(), bytes, cudaMemcpyHostToDevice));
  // These bytes make a NaN, which equals nothing, so an element that is never written is wrong.
  CHECK(cudaMemset(gpu_sum, 0xFF, bytes));

  const unsigned threads = 256;
  const unsigned blocks = (count + threads - 1) / threads;
  add<<<blocks, threads>>>(gpu_sum, gpu_left, gpu_right, count);
  CHECK(cudaGetLastError());

  // This copy waits for the kernel, and returns its error if it had one.
  CHECK(cudaMemcpy(sum.data(), gpu_sum, bytes, cudaMemcpyDeviceToHost));
  CHECK(cudaFree(gpu_left));
  CHECK(cudaFree(gpu_right));
  CHECK(cudaFree(gpu_sum));

  printf("Blocks: %u, Threads a block: %u, Spare threads: %zu\n", blocks, threads,
         size_t{blocks} * threads - count);
  size_t errors = 0;
  for (size_t i = 0; i < count; ++i) {
    errors += sum[i] != left[i] + right[i];
    if (i < 3 || i == count - 1) printf("%.0f + %.0f = %.0f\n", left[i], right[i], sum[i]);
  }
  printf("Elements: %zu, Errors: %zu\n", count, errors);
  return errors == 0 ? 0 : 1;
}
