// nvcc -arch=native -o hello_world hello_world.cu
//
// The smallest CUDA program: one line from the GPU, and then one from the CPU.

#include <cstdio>

__global__ void hello() { printf("Hello from the GPU\n"); }

int main() {
  hello<<<1, 1>>>();

  cudaError_t error = cudaGetLastError();                     // could the kernel start?
  if (error == cudaSuccess) error = cudaDeviceSynchronize();  // did it run to its end?
  if (error != cudaSuccess) {
    fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(error));
    return 1;
  }

  printf("Hello from the CPU\n");
}
