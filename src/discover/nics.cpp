// The files are those of Documentation/ABI/stable/sysfs-class-infiniband in Linux. Nothing is sent.

#include "discover/pci_device.hpp"
#include "model/topology.hpp"

namespace gpuvet::discover {
namespace {

constexpr std::string_view adapters = "/sys/class/infiniband";

std::string text_in(driver::Host& host, const std::string& path) {
  return std::string(trim(host.read(path).value_or("")));
}

std::string folder_of_port(const std::string& name) {
  const auto parts = split(name, ':');
  return fmt::format("{}/{}/ports/{}", adapters, parts.front(),
                     parts.size() > 1 ? parts.back() : "1");
}

PortState state_of_port(driver::Host& host, const std::string& name) {
  return port_state_numbered(
      parse_number<int>(text_in(host, folder_of_port(name) + "/state").substr(0, 1)));
}

/// Reading the vital product data takes root and is slow, so only a card with the bridge's four
/// functions is asked.
bool manages_switches(driver::Host& host, const std::string& address) {
  const std::string card = address.substr(0, address.find('.'));
  return PciDevice(host, card + ".3").hex("vendor") &&
         contains(PciDevice(host, card + ".0").text("vpd"), "SMDL=SW_MNG");
}

/// The vital product data is a list of resources: first the product's name, and then the read-only
/// fields, each with a name of two letters and a length of one byte (PCI Local Bus 3.0, appendix
/// I).
std::string serial_in(std::string_view vpd) {
  constexpr std::size_t head = 3;
  const auto byte = [&](std::size_t at) -> std::size_t {
    return static_cast<unsigned char>(vpd[at]);
  };
  if (vpd.size() < head || byte(0) != 0x82) return {};
  for (std::size_t at = 2 * head + byte(1) + 256 * byte(2); at + head < vpd.size();
       at += head + byte(at + 2)) {
    if (vpd.substr(at, 2) == "SN") return std::string(trim(vpd.substr(at + head, byte(at + 2))));
  }
  return {};
}

/// The kernel fetches that data four bytes at a time, so all cards are read at once, and only as
/// far as NVIDIA's cards have their serial numbers. Other vendors' cards can stall on it.
void read_serials(driver::Host& host, std::vector<Nic>& ports) {
  constexpr std::size_t most_bytes = 256;
  std::map<std::string, std::string> by_card;
  std::vector<std::function<void()>> reads;
  for (const Nic& port : ports) {
    if (port.driver != "mlx5_core" || port.virtual_function || by_card.contains(card_of(port)))
      continue;
    reads.emplace_back([&host, &port, &serial = by_card[card_of(port)]] {
      serial = serial_in(
          host.read_part(fmt::format("{}/{}/vpd", pci_devices, port.address), 0, most_bytes));
    });
  }
  host.run_together(reads);
  for (Nic& port : ports) port.serial = by_card[card_of(port)];
}

/// InfiniBand's first GID ends with the port's GUID. A RoCE adapter has one GUID for the device.
std::string guid_of(driver::Host& host, const std::string& adapter, const Nic& nic) {
  constexpr std::size_t digits = 16;
  std::string text = text_in(host, nic.kind == NicKind::infiniband
                                       ? folder_of_port(nic.name) + "/gids/0"
                                       : fmt::format("{}/{}/node_guid", adapters, adapter));
  std::erase(text, ':');
  return text.size() < digits ? "" : text.substr(text.size() - digits);
}

Nic read_port(driver::Host& host, const std::string& adapter, const std::string& port,
              const std::string& address) {
  const PciDevice device(host, address);
  Nic nic{.name = port == "1" ? adapter : adapter + ":" + port, .address = address};
  const std::string folder = folder_of_port(nic.name);
  const std::string link_layer = text_in(host, folder + "/link_layer");
  if (link_layer == "Ethernet") nic.kind = NicKind::roce;
  nic.state = state_of_port(host, nic.name);
  // "400 Gb/sec (4X NDR)". A port that is down shows a rate that means nothing.
  const std::string rate = text_in(host, folder + "/rate");
  if (nic.state != PortState::down) nic.rate_gbps = parse_number<double>(split(rate, ' ').front());
  nic.firmware = text_in(host, fmt::format("{}/{}/fw_ver", adapters, adapter));
  nic.software = address.empty();
  nic.driver = nic.software ? "" : device.driver();
  if (nic.driver == "efa" || link_layer == "Unknown") nic.kind = NicKind::efa;
  nic.guid = guid_of(host, adapter, nic);
  if (nic.software) return nic;

  nic.model = text_in(host, fmt::format("{}/{}/board_id", adapters, adapter));
  if (nic.model.empty())
    nic.model = fmt::format("{:04x}:{:04x}", device.hex("vendor").value_or(0),
                            device.hex("device").value_or(0));
  nic.virtual_function = device.hex("physfn/vendor").has_value();
  nic.manages_switches = nic.kind == NicKind::infiniband && !nic.virtual_function &&
                         (is_nvswitch_bridge(nic, {}) || manages_switches(host, address));
  nic.pcie = device.link("current");
  nic.pcie_maximum = device.link("max");
  nic.pcie_root = device.root();
  nic.pcie_path = pcie_path(host, address);
  nic.numa_node = device.numa_node();
  return nic;
}

std::vector<int> nearest_gpus(const Machine& machine, const Nic& nic) {
  std::map<Distance, std::vector<int>> by_distance;
  for (const Gpu& gpu : machine.gpus) by_distance[distance_to(gpu, nic)].push_back(gpu.index);
  if (by_distance.empty() || by_distance.contains(Distance::unknown)) return {};
  const auto& [distance, gpus] = *by_distance.begin();
  return by_distance.size() > 1 || distance <= Distance::several_switches ? gpus
                                                                          : std::vector<int>{};
}

/// This follows the test that NCCL makes.
GpuDirect find_gpu_direct(driver::Host& host, std::optional<bool> dma_buf) {
  for (const char* path :
       {"/sys/module/nvidia_peermem/version", "/sys/kernel/mm/memory_peers/nv_mem/version",
        "/sys/kernel/mm/memory_peers/nv_mem_nc/version", "/sys/module/efa_nv_peermem/version"}) {
    if (host.read(path)) return GpuDirect::peermem;
  }
  if (!dma_buf) return GpuDirect::unknown;
  return *dma_buf ? GpuDirect::dma_buf : GpuDirect::none;
}

}  // namespace

std::vector<Nic> list_ports(driver::Host& host) {
  std::vector<Nic> ports;
  for (const std::string& adapter : host.list(std::string(adapters))) {
    const std::string folder = fmt::format("{}/{}", adapters, adapter);
    const std::string device = host.resolve(folder + "/device").value_or("");
    const std::string address = sysfs_address(split(device, '/').back());
    if (address.empty() && !device.empty()) continue;  // a part of another adapter
    for (const std::string& port : host.list(folder + "/ports"))
      ports.push_back(read_port(host, adapter, port, address));
  }
  std::ranges::stable_sort(ports, {}, &Nic::address);
  return ports;
}

void describe_nics(driver::Host& host, std::optional<bool> dma_buf, Machine& machine) {
  machine.nics = list_ports(host);
  for (Nic& nic : machine.nics) nic.nearest_gpus = nearest_gpus(machine, nic);
  read_serials(host, machine.nics);
  if (!machine.nics.empty()) machine.gpu_direct = find_gpu_direct(host, dma_buf);
}

NicState nic_state(driver::Host& host, const Nic& nic) {
  NicState state{nic.name, state_of_port(host, nic.name)};
  for (const std::string_view group : names("counters", "hw_counters")) {
    if (nic.virtual_function && group == "counters") continue;  // the link is not its own
    const std::string folder = fmt::format("{}/{}", folder_of_port(nic.name), group);
    // Each costs a call to the adapter's firmware, so only those that are judged are read.
    for (const std::string& name : host.list(folder)) {
      if (std::ranges::count(port_counters, name, &PortCounter::name) == 0) continue;
      // One that the adapter does not keep reads "N/A (no PMA)".
      if (const auto count =
              parse_number<std::uint64_t>(text_in(host, fmt::format("{}/{}", folder, name))))
        state.errors[name] = *count;
    }
  }
  return state;
}

std::vector<int> cpus_near_port(driver::Host& host, const std::string& name) {
  return parse_compact_list(
      text_in(host, fmt::format("{}/{}/device/local_cpulist", adapters, split(name, ':').front())));
}

}  // namespace gpuvet::discover
