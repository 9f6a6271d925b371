#pragma once

// The part of the CUDA driver's binary interface that gpuvet uses. Declaring it here lets the host
// code build without a toolkit, and pins each call to the oldest symbol that serves. A test holds
// it against NVIDIA's header.

#include <array>
#include <cstddef>

#include "driver/entry.hpp"

namespace gpuvet::cu {

using Device = int;
using Address = unsigned long long;
using Context = struct OpaqueContext*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;
using Stream = struct OpaqueStream*;
using Event = struct OpaqueEvent*;
using Uuid = std::array<unsigned char, 16>;

namespace error {
constexpr int invalid_value = 1;
constexpr int out_of_memory = 2;
constexpr int not_initialized = 3;
constexpr int device_unavailable = 46;
constexpr int no_device = 100;
constexpr int invalid_device = 101;
constexpr int invalid_image = 200;
constexpr int invalid_context = 201;
constexpr int no_binary_for_gpu = 209;
constexpr int ecc_uncorrectable = 214;
constexpr int peer_access_unsupported = 217;
constexpr int unsupported_ptx_version = 222;
constexpr int invalid_source = 300;
constexpr int invalid_handle = 400;
constexpr int not_found = 500;
constexpr int not_ready = 600;
constexpr int illegal_address = 700;
constexpr int launch_out_of_resources = 701;
constexpr int peer_access_already_enabled = 704;
constexpr int peer_access_not_enabled = 705;
constexpr int too_many_peers = 711;
constexpr int host_memory_already_registered = 712;
constexpr int host_memory_not_registered = 713;
constexpr int misaligned_address = 716;
constexpr int launch_failed = 719;
constexpr int not_supported = 801;
constexpr int unknown = 999;
}  // namespace error

namespace attribute {
constexpr int max_threads_per_block = 1;
constexpr int max_block_x = 2;  // y and z follow
constexpr int max_grid_x = 5;   // y and z follow
constexpr int clock_khz = 13;
constexpr int multiprocessors = 16;
constexpr int integrated = 18;
constexpr int compute_mode = 20;  // 0 shared, 2 prohibited, 3 one process
constexpr int ecc_enabled = 32;
constexpr int memory_clock_khz = 36;
constexpr int memory_bus_bits = 37;
constexpr int l2_cache_bytes = 38;
constexpr int max_threads_per_multiprocessor = 39;
constexpr int max_shared_bytes_opt_in = 97;
constexpr int capability_major = 75;
constexpr int capability_minor = 76;
constexpr int uses_host_page_tables = 100;
constexpr int dma_buf_supported = 124;
}  // namespace attribute

constexpr int function_max_threads_per_block = 0;
constexpr int function_max_dynamic_shared_bytes = 8;
constexpr unsigned context_map_host = 0x8;
/// For both allocating and registering host memory.
constexpr unsigned host_portable = 0x1;
constexpr unsigned host_device_map = 0x2;
constexpr int range_handle_dma_buf = 1;
constexpr unsigned stream_non_blocking = 0x1;
constexpr unsigned event_disable_timing = 0x2;

// None of these waits for the GPU, except those that free or destroy. gpuvet polls instead, so that
// it can give up on work that never ends.
// clang-format off
#define GPUVET_CUDA_CALLS(X) \
  X(init, cuInit, unsigned) \
  X(driver_get_version, cuDriverGetVersion, int*) \
  X(get_error_name, cuGetErrorName, int, const char**) \
  X(get_error_string, cuGetErrorString, int, const char**) \
  X(device_get_count, cuDeviceGetCount, int*) \
  X(device_get, cuDeviceGet, Device*, int) \
  X(device_get_name, cuDeviceGetName, char*, int, Device) \
  X(device_get_uuid, cuDeviceGetUuid, Uuid*, Device) \
  X(device_get_uuid_v2, cuDeviceGetUuid_v2, Uuid*, Device) \
  X(device_get_pci_bus_id, cuDeviceGetPCIBusId, char*, int, Device) \
  X(device_total_mem, cuDeviceTotalMem_v2, std::size_t*, Device) \
  X(device_get_attribute, cuDeviceGetAttribute, int*, int, Device) \
  X(device_can_access_peer, cuDeviceCanAccessPeer, int*, Device, Device) \
  X(ctx_create, cuCtxCreate_v2, Context*, unsigned, Device) \
  X(ctx_destroy, cuCtxDestroy_v2, Context) \
  X(ctx_set_current, cuCtxSetCurrent, Context) \
  X(ctx_enable_peer_access, cuCtxEnablePeerAccess, Context, unsigned) \
  X(ctx_disable_peer_access, cuCtxDisablePeerAccess, Context) \
  X(module_load_data, cuModuleLoadData, Module*, const void*) \
  X(module_unload, cuModuleUnload, Module) \
  X(module_get_function, cuModuleGetFunction, Function*, Module, const char*) \
  X(func_get_attribute, cuFuncGetAttribute, int*, int, Function) \
  X(func_set_attribute, cuFuncSetAttribute, Function, int, int) \
  X(launch_kernel, cuLaunchKernel, Function, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned, unsigned, Stream, void**, void**) \
  X(mem_get_info, cuMemGetInfo_v2, std::size_t*, std::size_t*) \
  X(mem_alloc, cuMemAlloc_v2, Address*, std::size_t) \
  X(mem_free, cuMemFree_v2, Address) \
  X(mem_get_handle_for_address_range, cuMemGetHandleForAddressRange, void*, Address, std::size_t, \
    int, unsigned long long) \
  X(mem_host_alloc, cuMemHostAlloc, void**, std::size_t, unsigned) \
  X(mem_free_host, cuMemFreeHost, void*) \
  X(mem_host_register, cuMemHostRegister_v2, void*, std::size_t, unsigned) \
  X(mem_host_unregister, cuMemHostUnregister, void*) \
  X(mem_host_get_device_pointer, cuMemHostGetDevicePointer_v2, Address*, void*, unsigned) \
  X(memcpy_h_to_d_async, cuMemcpyHtoDAsync_v2, Address, const void*, std::size_t, Stream) \
  X(memcpy_d_to_h_async, cuMemcpyDtoHAsync_v2, void*, Address, std::size_t, Stream) \
  X(memcpy_d_to_d_async, cuMemcpyDtoDAsync_v2, Address, Address, std::size_t, Stream) \
  X(memcpy_peer_async, cuMemcpyPeerAsync, Address, Context, Address, Context, std::size_t, Stream) \
  X(memset_d8_async, cuMemsetD8Async, Address, unsigned char, std::size_t, Stream) \
  X(stream_create, cuStreamCreate, Stream*, unsigned) \
  X(stream_destroy, cuStreamDestroy_v2, Stream) \
  X(stream_query, cuStreamQuery, Stream) \
  X(stream_wait_event, cuStreamWaitEvent, Stream, Event, unsigned) \
  X(event_create, cuEventCreate, Event*, unsigned) \
  X(event_destroy, cuEventDestroy_v2, Event) \
  X(event_record, cuEventRecord, Event, Stream) \
  X(event_query, cuEventQuery, Event) \
  X(event_elapsed_time, cuEventElapsedTime, float*, Event, Event)
// clang-format on

struct Table {
#define GPUVET_ENTRY(member, symbol, ...) \
  driver::Entry<error::not_found, __VA_ARGS__> member{#symbol, {}};
  GPUVET_CUDA_CALLS(GPUVET_ENTRY)
#undef GPUVET_ENTRY
};

}  // namespace gpuvet::cu
