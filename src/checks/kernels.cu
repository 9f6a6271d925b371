// All device code, as one module. Both nvcc and NVRTC compile it, so it includes no system header.

#include "checks/burn_in/invert.cuh"
#include "checks/launch/thread_ids.cuh"
#include "checks/nccl/addends.cuh"
#include "checks/vecadd/add.cuh"
#include "kernels/compute/kernel.cuh"
#include "kernels/copy.cuh"
#include "kernels/gate.cuh"
#include "kernels/verify.cuh"
