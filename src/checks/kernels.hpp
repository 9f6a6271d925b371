#pragma once

// Every kernel of kernels.cu, by the structure of its arguments. A worker loads them all, and the
// simulator does not link without a host twin of each.

#include "checks/burn_in/kernels.hpp"
#include "checks/launch/kernels.hpp"
#include "checks/nccl/kernels.hpp"
#include "checks/vecadd/kernels.hpp"
#include "kernels/compute/arguments.hpp"

#define GPUVET_KERNELS(KERNEL) \
  KERNEL(FillArgs)             \
  KERNEL(VerifyArgs)           \
  KERNEL(CopyArgs)             \
  KERNEL(RelayArgs)            \
  KERNEL(ChaseArgs)            \
  KERNEL(GateArgs)             \
  KERNEL(ThreadIdsArgs)        \
  KERNEL(VisitArgs)            \
  KERNEL(AddArgs)              \
  KERNEL(InvertArgs)           \
  KERNEL(FillAddendsArgs)      \
  KERNEL(VerifyAddendsArgs)    \
  KERNEL(ComputeArgs)
