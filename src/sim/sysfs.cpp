#include "sim/sysfs.hpp"

#include <fmt/format.h>

#include "model/values/text.hpp"

namespace gpuvet::sim {
namespace {

std::string speed_text(PcieLink link) {
  constexpr auto speeds = names("Unknown", "2.5 GT/s PCIe", "5.0 GT/s PCIe", "8.0 GT/s PCIe",
                                "16.0 GT/s PCIe", "32.0 GT/s PCIe", "64.0 GT/s PCIe");
  return std::string(speeds.at(static_cast<std::size_t>(link.generation)));
}

std::string parent_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

}  // namespace

Sysfs::Sysfs(const World& world) : world_(world) {
  add_host();
  int group = 0;
  for (const PciDevice& device : pci_devices(world.hardware)) add_device(device, group++);
}

Sysfs::Node& Sysfs::add(const std::string& path) {
  std::string above = parent_of(path);
  while (nodes_.try_emplace(above).second && !above.empty()) above = parent_of(above);
  return nodes_[path];
}

void Sysfs::add_file(const std::string& path, const std::string& line) {
  add(path).content = [line] { return line; };
}

void Sysfs::add_link(const std::string& path, const std::string& target) {
  add(target);
  add(path).target = target;
}

void Sysfs::add_counter(const std::string& path, const std::string& label, int start, int step) {
  add(path).content = [=, count = start - step]() mutable {
    return label + std::to_string(count += step);
  };
}

void Sysfs::add_nic(const std::string& device_folder, int nic) {
  const Hardware& hardware = world_.hardware;
  const auto suffers = [&](NicFault fault) { return hardware.nic_faults.contains({nic, fault}); };
  const bool bridge = nic >= hardware.plan.count + hardware.plan.nics.unused;
  const bool unused = !bridge && nic >= hardware.plan.count;
  const bool down = unused || suffers(NicFault::down);
  const std::string folder = fmt::format("/sys/class/infiniband/mlx5_{}", nic);
  add_link(folder + "/device", device_folder);
  add_file(folder + "/board_id",
           bridge ? "MT_0000001121" : (unused ? "MT_0000000359" : "MT_0000000838"));
  add_file(folder + "/fw_ver", "28.39.3004");
  const std::string guid = fmt::format("0002:c903:0000:{:04x}", nic + 1);
  add_file(folder + "/node_guid", guid);
  const std::string serial = fmt::format("SIM{:04}", nic);
  if (hardware.plan.host.kind == HostKind::metal) {
    using namespace std::string_literals;
    add_file(device_folder + "/vpd", "\x82\x09\0simulated\x90\x10\0PN\x03SIMSN\x07"s + serial);
  }
  const std::string port = folder + "/ports/1";
  add_file(port + "/gids/0", "fe80:0000:0000:0000:" + guid);
  add_file(port + "/link_layer", unused ? "Ethernet" : "InfiniBand");
  add_file(port + "/state", down ? "1: DOWN" : "4: ACTIVE");
  const int gbps = bridge ? 100 : hardware.plan.nics.gbps / (suffers(NicFault::slow) ? 2 : 1);
  add_file(port + "/rate", down ? "10 Gb/sec (4X SDR)" : fmt::format("{} Gb/sec", gbps));
  // A healthy port that has been in service has old errors too.
  add_counter(port + "/counters/link_downed", "", unused ? 0 : 2, 0);
  add_counter(port + "/counters/symbol_error", "", 23, suffers(NicFault::errors) ? 400 : 0);
  add_counter(port + "/counters/port_rcv_errors", "", 4, suffers(NicFault::errors) ? 35 : 0);
  add_counter(port + "/hw_counters/packet_seq_err", "", 17, 0);
}

void Sysfs::add_device(const PciDevice& device, int group) {
  const HostBlueprint& host = world_.hardware.plan.host;
  const std::string folder = "/sys/devices/" + device.path;
  add_link("/sys/bus/pci/devices" + folder.substr(folder.rfind('/')), folder);
  add_file(folder + "/vendor", fmt::format("0x{:04x}", device.vendor));
  add_file(folder + "/device", fmt::format("0x{:04x}", device.device));
  add_file(folder + "/class", fmt::format("0x{:06x}", device.device_class));
  add_file(folder + "/numa_node", std::to_string(host.numa_nodes > 1 ? device.numa_node : -1));
  const int cpus = host.cpus / host.numa_nodes;
  add_file(folder + "/local_cpulist",
           fmt::format("{}-{}", device.numa_node * cpus, (device.numa_node + 1) * cpus - 1));
  if (!device.driver.empty()) add_link(folder + "/driver", "/sys/bus/pci/drivers/" + device.driver);
  if (!host.iommu.empty()) {
    const std::string group_folder = fmt::format("/sys/kernel/iommu_groups/{}", group);
    add_link(folder + "/iommu_group", group_folder);
    add_file(group_folder + "/type", host.iommu);
  }

  const auto link = [this, gpu = device.link_of_gpu, fixed = device.current] {
    if (gpu == no_gpu) return fixed;
    // A device that has left the bus reads as all ones.
    return world_.hardware.card(gpu).lost ? PcieLink{0, 63} : world_.pcie_now(gpu);
  };
  add(folder + "/current_link_speed").content = [link] { return speed_text(link()); };
  add(folder + "/current_link_width").content = [link] { return std::to_string(link().lanes); };
  add_file(folder + "/max_link_speed", speed_text(device.maximum));
  add_file(folder + "/max_link_width", std::to_string(device.maximum.lanes));
  if (device.nic) add_nic(folder, *device.nic);
  if (host.kind == HostKind::vm || host.kind == HostKind::wsl2) return;
  const bool failing = device.driver == "pcieport" && device.link_of_gpu != no_gpu &&
                       world_.hardware.card(device.link_of_gpu).has_fault(GpuFault::aer);
  add_counter(folder + "/aer_dev_correctable", "RxErr 0\nTOTAL_ERR_COR ", 6, 0);
  add_counter(folder + "/aer_dev_nonfatal", "CmpltTO 0\nTOTAL_ERR_NONFATAL ", 0, failing ? 2 : 0);
  add_counter(folder + "/aer_dev_fatal", "DLP 0\nTOTAL_ERR_FATAL ", 0, 0);
  // Only root is shown more than the header. These devices have no extended capability.
  add_file(folder + "/config", std::string(host.kind == HostKind::container ? 63 : 0x110, '\0'));
}

void Sysfs::add_host() {
  const HostBlueprint& host = world_.hardware.plan.host;
  const bool wsl2 = host.kind == HostKind::wsl2;
  add(host.iommu.empty() ? "/sys/class/iommu" : "/sys/class/iommu/dmar0");
  add_file("/sys/devices/system/node/online",
           host.numa_nodes > 1 ? fmt::format("0-{}", host.numa_nodes - 1) : "0");
  const Bytes cache = world_.hardware.file_cache();
  for (int gpu = 0; cache > Bytes{} && gpu < world_.hardware.plan.count; ++gpu) {
    const int node = world_.hardware.numa_node_of_memory(gpu);
    add_file(fmt::format("/sys/devices/system/node/node{}/meminfo", node),
             fmt::format("Node {} FilePages: {:12} kB", node, cache.count / 1024));
  }
  if (host.kind == HostKind::metal || host.kind == HostKind::container) {
    add_file("/sys/devices/system/edac/mc/mc0/ce_count", "9");
    add_file("/sys/devices/system/edac/mc/mc0/ue_count", "0");
  }
  add_file("/proc/driver/nvidia/params", "EnableStreamMemOPs: 0\nRegistryDwords: \"\"");
  if (world_.hardware.plan.nics.gdrcopy) add("/dev/gdrdrv");
  add_file("/proc/sys/kernel/hostname", "simulated");
  add_file("/proc/sys/kernel/osrelease",
           wsl2 ? "5.15.167.4-microsoft-standard-WSL2" : "6.8.0-51-generic");
  add_file("/proc/cpuinfo", fmt::format("processor\t: 0\nflags\t\t: fpu sse2 avx2{} lahf_lm",
                                        wsl2 || host.kind == HostKind::vm ? " hypervisor" : ""));
  const Bytes total = gib(static_cast<std::uint64_t>(host.memory_gib));
  add_file("/proc/meminfo",
           fmt::format("MemTotal:     {:10} kB\nMemFree:      {:10} kB\nMemAvailable: {:10} kB",
                       total.count / 1024, total.share(0.6).count / 1024,
                       total.share(0.9).count / 1024));

  const bool container = host.kind == HostKind::container;
  const std::string cgroup = container ? "" : "/user.slice/user-1000.slice";
  add_file("/proc/self/cgroup", "0::" + (container ? "/" : cgroup));
  add_file("/sys/fs/cgroup" + cgroup + "/memory.max",
           container ? std::to_string(total.count / 4) : "max");
  add_file("/sys/fs/cgroup" + cgroup + "/memory.current", std::to_string(total.count / 100));
  add_file("/sys/fs/cgroup" + cgroup + "/memory.events",
           fmt::format("oom_kill {:d}", world_.hardware.host.killed_for_memory));
  if (container) add_file("/.dockerenv", "");
  add_file("/sys/devices/system/cpu/online",
           host.cpus > 1 ? fmt::format("0-{}", host.cpus - 1) : "0");
  add_file("/proc/loadavg", fmt::format("0.10 0.10 0.10 {}/900 4242",
                                        world_.hardware.host.busy ? host.cpus + 3 : 1));
  add_file("/proc/self/limits",
           "Max open files 1024 1048576 files\nMax locked memory unlimited unlimited bytes");
  add_file("/proc/self/mountinfo",
           "25 1 259:2 / / rw - ext4 /dev/nvme0n1p2 rw\n"
           "40 25 0:50 / /data rw - nfs4 files:/data rw,vers=4.2");
}

std::optional<std::string> Sysfs::resolve(const std::string& path) const {
  if (!path.starts_with('/')) return std::nullopt;
  std::string reached;
  for (const std::string_view name : split(path, '/')) {
    if (name.empty() || name == ".") continue;
    reached = name == ".." ? parent_of(reached) : reached.append("/").append(name);
    const auto node = nodes_.find(reached);
    if (node == nodes_.end()) return std::nullopt;
    if (!node->second.target.empty()) reached = node->second.target;
  }
  return reached.empty() ? "/" : reached;
}

std::optional<std::string> Sysfs::read(const std::string& path) const {
  const auto node = nodes_.find(resolve(path).value_or(""));
  if (node == nodes_.end() || !node->second.content) return std::nullopt;
  return node->second.content() + '\n';
}

std::vector<std::string> Sysfs::list(const std::string& path) const {
  std::vector<std::string> found;
  const auto folder = resolve(path);
  if (!folder) return found;
  const std::string prefix = *folder == "/" ? *folder : *folder + '/';
  for (auto node = nodes_.lower_bound(prefix);
       node != nodes_.end() && node->first.starts_with(prefix); ++node) {
    const std::string name = node->first.substr(prefix.size());
    if (!contains(name, "/")) found.push_back(name);
  }
  return found;
}

}  // namespace gpuvet::sim
