// nvcc -arch=native -o mistakes mistakes.cu
//
// The CUDA mistakes of docs/lessons/mistakes.md, each made on purpose: `mistakes NAME`. Those that
// stop the compiler are chosen with -DNO_GLOBAL or -DRETURNS_VALUE.

#include <cstdio>
#include <string>
#include <vector>

#ifndef NO_GLOBAL
__global__
#endif
#ifdef RETURNS_VALUE
    int
#else
void
#endif
    hello() {
  printf("Hello\n");
}

__global__ void increment(float* values) { values[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

int report(cudaError_t error) {
  printf("CUDA: %s\n", cudaGetErrorString(error));
  return error == cudaSuccess ? 0 : 1;
}

int main(int argc, char** argv) {
  const std::string mistake = argc > 1 ? argv[1] : "";
  if (mistake == "no-synchronise") {
    hello<<<1, 1>>>();
    return 0;
  }
  if (mistake == "too-many-threads") {
    hello<<<1, 1025>>>();
    return report(cudaGetLastError());
  }

  const size_t count = mistake == "out-of-bounds" ? 1000 : 1024;
  const size_t bytes = count * sizeof(float);
  std::vector<float> host(count);
  float* device = nullptr;
  cudaError_t error = cudaMalloc(&device, mistake == "elements" ? count : bytes);
  if (error != cudaSuccess) return report(error);
  if (mistake == "host-touch") return static_cast<int>(device[0]);
  if (mistake == "wrong-direction") {
    error = cudaMemcpy(device, host.data(), bytes, cudaMemcpyDeviceToHost);
  } else if (mistake == "swapped") {
    error = cudaMemcpy(host.data(), device, bytes, cudaMemcpyHostToDevice);
  } else if (mistake != "uninitialised") {
    error = cudaMemcpy(device, host.data(), bytes, cudaMemcpyHostToDevice);
  }
  if (error != cudaSuccess) return report(error);
  increment<<<4, 256>>>(device);
  error = cudaDeviceSynchronize();
  if (mistake != "leak") cudaFree(device);
  return report(error);
}
