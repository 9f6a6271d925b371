#include "discover/resources.hpp"
#include "discover/sysfs.hpp"
#include "model/values/text.hpp"

namespace gpuvet::discover {
namespace {

constexpr auto telling_variables =
    names("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_LAUNCH_BLOCKING",
          "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "CUDA_MPS_PINNED_DEVICE_MEM_LIMIT",
          "CUDA_DEVICE_MEMORY_LIMIT", "CUDA_DEVICE_MEMORY_LIMIT_0", "CUDA_DISABLE_PTX_JIT",
          "CUDA_FORCE_PTX_JIT", "NVIDIA_VISIBLE_DEVICES", "NCCL_P2P_DISABLE", "NCCL_P2P_LEVEL",
          "NVSHMEM_DISABLE_P2P");

/// compute-sanitizer and the Nsight tools inject themselves through one of these.
constexpr auto injection_variables =
    names("CUDA_INJECTION64_PATH", "NV_SANITIZER_INJECTION_PORT_BASE",
          "NV_NSIGHT_INJECTION_PORT_BASE", "NV_COMPUTE_PROFILER_PERFWORKS_DIR");

/// Docker, Podman and Apptainer leave a mark. Under containerd only the root's type tells.
bool is_container(driver::Host& host) {
  constexpr auto marks = names("/.dockerenv", "/run/.containerenv", "/.singularity.d");
  const auto is_there = [&](std::string_view path) {
    return host.resolve(std::string(path)).has_value();
  };
  return std::ranges::any_of(marks, is_there) ||
         contains(host.read("/proc/self/mounts").value_or(""), " / overlay ");
}

}  // namespace

Bytes file_cache_on(driver::Host& host, int node) {
  const std::string number = std::to_string(node);
  const auto text = host.read("/sys/devices/system/node/node" + number + "/meminfo");
  return kib(number_after(text.value_or(""), "Node " + number + " FilePages:").value_or(0));
}

void describe_host(driver::Host& host, Machine& machine) {
  machine.host = trim(host.read("/proc/sys/kernel/hostname").value_or(""));
  if (const auto release = host.read("/proc/sys/kernel/osrelease")) {
    machine.wsl2 = contains(lower_case(*release), "microsoft");
  }
  // Only x86 lists "flags".
  if (const auto cpus = host.read("/proc/cpuinfo"); cpus && contains(*cpus, "flags")) {
    machine.virtual_machine = contains(*cpus, " hypervisor");
  }
  const auto nodes = parse_compact_list(host.read("/sys/devices/system/node/online").value_or(""));
  if (!nodes.empty()) machine.numa_nodes = static_cast<int>(nodes.size());
  machine.container = is_container(host);
  machine.host_memory_available = available_memory(host);
  machine.shm_free = host.free_space("/dev/shm");
  for (const std::string_view name : telling_variables) {
    if (const auto value = host.environment(std::string(name))) {
      machine.environment[std::string(name)] = *value;
    }
  }
  for (const std::string_view name : injection_variables) {
    if (!host.environment(std::string(name)).value_or("").empty()) machine.instrumented = true;
  }
}

}  // namespace gpuvet::discover
