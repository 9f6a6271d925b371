// nvcc -arch=native -o hello_kernel hello_kernel.cu
//
// Launches one kernel in one, two and three dimensions. Every thread works out its place in the
// whole grid from its block's index and its own.

#include "check.cuh"

__global__ void hello() {
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
  const unsigned z = blockIdx.z * blockDim.z + threadIdx.z;
  const unsigned width = gridDim.x * blockDim.x;
  const unsigned height = gridDim.y * blockDim.y;
  const unsigned index = (z * height + y) * width + x;
  printf("Hello from block (%u,%u,%u), thread (%u,%u,%u): position (%u,%u,%u), index %u\n",
         blockIdx.x, blockIdx.y, blockIdx.z, threadIdx.x, threadIdx.y, threadIdx.z, x, y, z, index);
}

void launch(dim3 grid, dim3 block) {
  printf("\n%ux%ux%u blocks of %ux%ux%u threads:\n", grid.x, grid.y, grid.z, block.x, block.y,
         block.z);
  hello<<<grid, block>>>();
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
}

int main() {
  int gpus = 0;
  CHECK(cudaGetDeviceCount(&gpus));
  printf("CUDA devices: %d\n", gpus);

  launch(2, 4);
  launch(dim3(2, 2), dim3(2, 2));
  launch(dim3(1, 1, 2), dim3(2, 2, 2));
}
