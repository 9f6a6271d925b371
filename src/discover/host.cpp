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

/// The first word after `key` at the start of a line.
std::optional<std::uint64_t> number_after(std::string_view text, std::string_view key) {
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with(key)) continue;
    return parse_number<std::uint64_t>(split(trim(line.substr(key.size())), ' ').front());
  }
  return std::nullopt;
}

struct CgroupFiles {
  std::string_view root, limit, usage, cache;
};

/// Pinning past a control group's limit brings the out-of-memory killer, not an error.
void apply_cgroup_limits(driver::Host& host, const CgroupFiles& files, std::string group,
                         std::optional<Bytes>& available) {
  for (;; group.resize(group.rfind('/'))) {
    const auto number = [&](std::string_view file, std::string_view key) {
      const std::string path = std::string(files.root) + group + '/' + std::string(file);
      return number_after(host.read(path).value_or(""), key);
    };
    if (const auto limit = number(files.limit, "")) {
      const std::uint64_t usage = number(files.usage, "").value_or(0);
      const std::uint64_t cache = std::min(usage, number("memory.stat", files.cache).value_or(0));
      const Bytes room{*limit - std::min(*limit, usage - cache)};
      available = std::min(available.value_or(room), room);
    }
    if (!contains(group, "/")) return;
  }
}

std::optional<Bytes> available_memory(driver::Host& host) {
  constexpr CgroupFiles version2{"/sys/fs/cgroup", "memory.max", "memory.current", "file "};
  constexpr CgroupFiles version1{"/sys/fs/cgroup/memory", "memory.limit_in_bytes",
                                 "memory.usage_in_bytes", "total_cache "};
  std::optional<Bytes> available;
  if (const auto free = number_after(host.read("/proc/meminfo").value_or(""), "MemAvailable:")) {
    available = kib(*free);
  }
  const std::string groups = host.read("/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(groups, '\n')) {
    const auto parts = split(line, ':');
    if (parts.size() != 3 || (!parts[1].empty() && parts[1] != "memory")) continue;
    apply_cgroup_limits(host, parts[1].empty() ? version2 : version1, std::string(parts[2]),
                        available);
  }
  return available;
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
