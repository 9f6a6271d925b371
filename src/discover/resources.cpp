// The files are those of Linux's Documentation/admin-guide/cgroup-v2.rst and cgroup-v1/.

#include "discover/resources.hpp"

#include <fmt/format.h>

#include "model/values/text.hpp"

namespace gpuvet::discover {
namespace {

struct ControlGroup {
  driver::Host* host;
  std::string folder;
  bool version2;

  std::string text(std::string_view file) const {
    return host->read(fmt::format("{}/{}", folder, file)).value_or("");
  }
  std::optional<std::uint64_t> number(std::string_view file, std::string_view key = "") const {
    return number_after(text(file), key);
  }
  std::optional<std::uint64_t> memory_limit() const {
    return number(version2 ? "memory.max" : "memory.limit_in_bytes");
  }
  std::optional<double> cpu_quota() const {
    const auto quota = number(version2 ? "cpu.max" : "cpu.cfs_quota_us");
    if (!quota) return std::nullopt;
    const auto period =
        version2 ? number("cpu.max", std::to_string(*quota)) : number("cpu.cfs_period_us");
    if (period.value_or(0) == 0) return std::nullopt;
    return static_cast<double>(*quota) / static_cast<double>(*period);
  }
};

/// This process's group for that controller, and then each one above it. A container of version 1
/// is told the host's path, and finds its own group at the top.
std::vector<ControlGroup> groups_of(driver::Host& host, std::string_view controller) {
  std::vector<ControlGroup> groups;
  const std::string own = host.read("/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(own, '\n')) {
    const auto parts = split(line, ':');
    const bool version2 = parts.size() >= 3 && parts[1].empty();
    if (parts.size() < 3 || (!version2 && !has(split(parts[1], ','), controller))) continue;
    const std::string top =
        version2 ? "/sys/fs/cgroup" : fmt::format("/sys/fs/cgroup/{}", controller);
    std::string_view path = line.substr(parts[0].size() + parts[1].size() + 2);
    for (; path.size() > 1 && path.front() == '/'; path = path.substr(0, path.rfind('/')))
      groups.push_back({&host, top + std::string(path), version2});
    groups.push_back({&host, top, version2});
  }
  return groups;
}

template <class Amount>
void lower_to(std::optional<Amount>& amount, Amount limit) {
  amount = std::min(amount.value_or(limit), limit);
}

std::optional<Bytes> from_meminfo(driver::Host& host, std::string_view key) {
  const auto size = number_after(host.read("/proc/meminfo").value_or(""), key);
  return size ? std::optional(kib(*size)) : std::nullopt;
}

/// The affinity does not count, since a launcher such as mpirun binds each rank to one core.
void count_cpus(driver::Host& host, HostResources& resources) {
  const auto add_list = [&](const std::string& list) {
    const std::size_t count = parse_compact_list(trim(list)).size();
    if (count > 0) lower_to(resources.cpus, static_cast<double>(count));
  };
  add_list(host.read("/sys/devices/system/cpu/online").value_or(""));
  if (resources.cpus) resources.all_cpus = static_cast<int>(*resources.cpus);
  for (const ControlGroup& group : groups_of(host, "cpuset"))
    add_list(group.text(group.version2 ? "cpuset.cpus.effective" : "cpuset.effective_cpus"));
  for (const ControlGroup& group : groups_of(host, "cpu")) {
    if (const auto quota = group.cpu_quota()) lower_to(resources.cpus, *quota);
  }
}

/// The second figure of a line of /proc/self/limits. Empty for "unlimited".
std::optional<std::uint64_t> hard_limit(const std::string& limits, std::string_view name) {
  for (const std::string_view line : split(limits, '\n')) {
    if (!line.starts_with(name)) continue;
    const std::string_view figures = trim(line.substr(name.size()));
    return number_after(figures, split(figures, ' ').front());
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::uint64_t> number_after(std::string_view text, std::string_view key) {
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with(key)) continue;
    return parse_number<std::uint64_t>(split(trim(line.substr(key.size())), ' ').front());
  }
  return std::nullopt;
}

std::optional<Bytes> available_memory(driver::Host& host) {
  std::optional<Bytes> available = from_meminfo(host, "MemAvailable:");
  for (const ControlGroup& group : groups_of(host, "memory")) {
    const auto limit = group.memory_limit();
    if (!limit) continue;
    const std::uint64_t usage =
        group.number(group.version2 ? "memory.current" : "memory.usage_in_bytes").value_or(0);
    const std::uint64_t cache = std::min(
        usage, group.number("memory.stat", group.version2 ? "file " : "total_cache ").value_or(0));
    lower_to(available, Bytes{*limit - std::min(*limit, usage - cache)});
  }
  return available;
}

HostResources host_resources(driver::Host& host, std::vector<Mount> mounts) {
  HostResources resources{.in_slurm_job = host.environment("SLURM_JOB_ID").has_value(),
                          .mounts = std::move(mounts)};
  count_cpus(host, resources);
  resources.memory = resources.all_memory = from_meminfo(host, "MemTotal:");
  for (const ControlGroup& group : groups_of(host, "memory")) {
    if (const auto limit = group.memory_limit()) lower_to(resources.memory, Bytes{*limit});
    if (!resources.oom_kills)
      resources.oom_kills =
          group.number(group.version2 ? "memory.events" : "memory.oom_control", "oom_kill ");
  }
  const std::string limits = host.read("/proc/self/limits").value_or("");
  // The soft limit comes first. Few programs raise this one, and many raise that on open files.
  if (const auto locked = number_after(limits, "Max locked memory"))
    resources.locked_memory = Bytes{*locked};
  resources.open_files = hard_limit(limits, "Max open files");
  return resources;
}

CpuDemand cpu_demand(driver::Host& host) {
  CpuDemand demand;
  // "0.52 0.58 0.59 3/1120 4242", where 3 threads are runnable now.
  const std::string load = host.read("/proc/loadavg").value_or("");
  if (const auto fields = split(load, ' '); fields.size() > 3) {
    if (const auto runnable = parse_number<int>(split(fields[3], '/').front()))
      demand.runnable = std::max(*runnable - 1, 0);
  }
  for (const ControlGroup& group : groups_of(host, "cpu")) {
    if (!group.cpu_quota()) continue;
    const std::string counts = group.text("cpu.stat");
    demand.periods = number_after(counts, "nr_periods ");
    demand.throttled_periods = number_after(counts, "nr_throttled ");
    break;
  }
  return demand;
}

}  // namespace gpuvet::discover
