#include "comm/nccl/nvidia/driver_calls.hpp"

#include <dlfcn.h>

namespace gpuvet::nccl {
namespace {

template <class... Args>
int call_driver(const char* name, Args... args) {
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  void* const symbol = driver == nullptr ? nullptr : dlsym(driver, name);
  if (symbol == nullptr) return cu::error::not_initialized;
  return reinterpret_cast<int (*)(Args...)>(symbol)(args...);
}

}  // namespace

CuMemHost cumem_host_of(const cu::Table& cuda) {
  constexpr int first_that_nccl_trusts = 12060;
  int version = 0;
  if (!cuda.driver_get_version(&version).ok() || version < first_that_nccl_trusts)
    return CuMemHost::old_driver;
  cu::Device device{};
  HostAllocationProp wanted;
  std::size_t size = 0;
  unsigned long long handle = 0;
  call_driver("cuCtxGetDevice", &device);
  call_driver("cuDeviceGetAttribute", &wanted.numa_node, host_numa_id_attribute, device);
  wanted.numa_node = std::max(wanted.numa_node, 0);
  if (call_driver("cuMemGetAllocationGranularity", &size, &wanted, 0) != 0 ||
      call_driver("cuMemCreate", &handle, size, &wanted, 0ULL) != 0)
    return CuMemHost::broken;
  call_driver("cuMemRelease", handle);
  return CuMemHost::works;
}

void use_primary_contexts(cu::Table& cuda) {
  cuda.ctx_create = {
      "cuDevicePrimaryCtxRetain",
      [set_current = cuda.ctx_set_current](cu::Context* context, unsigned, cu::Device device) {
        const int code = call_driver("cuDevicePrimaryCtxRetain", context, device);
        return code != 0 ? code : set_current(*context).code;
      }};
  cuda.ctx_destroy.function = [](cu::Context) { return 0; };
}

}  // namespace gpuvet::nccl
