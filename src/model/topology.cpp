#include "model/topology.hpp"

#include <fmt/format.h>

#include "model/values/text.hpp"

namespace gpuvet {
namespace {

template <class Test>
int count_active(const Gpu& gpu, Test test) {
  if (!gpu.nvlinks) return 0;
  return static_cast<int>(
      std::count_if(gpu.nvlinks->begin(), gpu.nvlinks->end(),
                    [&](const NvLink& link) { return link.active && test(link); }));
}

int links_to_switches(const Gpu& gpu) {
  return count_active(gpu, [](const NvLink& link) { return link.far_end == LinkEnd::nvswitch; });
}

int links_to(const Gpu& gpu, const Gpu& other) {
  if (other.address.empty()) return 0;
  return count_active(gpu, [&](const NvLink& link) { return link.far_address == other.address; });
}

template <class Device>
Distance distance_between(const Gpu& one, const Device& other, const std::vector<PcieHop>& across) {
  if (one.pcie_root.empty() || other.pcie_root.empty()) return Distance::unknown;
  if (one.pcie_root != other.pcie_root) {
    return one.numa_node == other.numa_node ? Distance::numa_node : Distance::system;
  }
  const auto& up = one.state.pcie_path;

  const auto [mine, theirs] =
      std::mismatch(up.rbegin(), up.rend(), across.rbegin(), across.rend(),
                    [](const PcieHop& a, const PcieHop& b) { return a.address == b.address; });
  if (mine == up.rbegin()) return Distance::host_bridge;
  // Below one switch, each GPU has just a downstream port to itself.
  const bool one_switch = up.rend() - mine <= 1 && across.rend() - theirs <= 1;
  return one_switch ? Distance::one_switch : Distance::several_switches;
}

}  // namespace

std::string cuda_version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::string to_string(PcieLink link) {
  return fmt::format("Gen{} x{}", link.generation, link.lanes);
}

Rate nominal_rate(PcieLink link) {
  constexpr std::array per_lane{0.25, 0.5, 0.985, 1.969, 3.938, 7.563, 15.125};
  const int generation = std::clamp(link.generation, 1, static_cast<int>(per_lane.size()));
  return {per_lane[static_cast<std::size_t>(generation - 1)] * link.lanes};
}

std::optional<NarrowestLink> narrowest_link(const GpuState& state) {
  std::optional<NarrowestLink> narrowest;
  if (state.pcie) narrowest = {*state.pcie, {}};
  for (const PcieHop& hop : state.pcie_path) {
    // The port that the GPU sits in shows the GPU's own link.
    const bool own = &hop == &state.pcie_path.front();
    if (!hop.current || (own && narrowest)) continue;
    // Gen4 x16 and Gen5 x8 are equal, but for rounding.
    if (!narrowest || nominal_rate(*hop.current) < nominal_rate(narrowest->link) * 0.95) {
      narrowest = {*hop.current, own ? "" : hop.address};
    }
  }
  return narrowest;
}

int active_nvlinks(const Gpu& gpu) {
  return count_active(gpu, [](const NvLink&) { return true; });
}

Distance distance_to(const Gpu& gpu, const Nic& nic) {
  return distance_between(gpu, nic, nic.pcie_path);
}

std::string Route::label() const {
  return nvlinks > 0 ? fmt::format("NV{}", nvlinks) : std::string(name_of(distance));
}

std::vector<int> gpus_beside_adapters(const Machine& machine, const std::vector<int>& gpus) {
  const std::vector<const Nic*> active = active_network_ports(machine.nics);
  std::vector<const Nic*> ports = network_ports(machine.nics);
  std::erase_if(ports, [&](const Nic* port) {
    return std::ranges::count(active, port->model, &Nic::model) == 0;
  });
  std::vector<int> beside = gpus;
  std::erase_if(beside, [&](int gpu) {
    return std::ranges::none_of(ports, [&](const Nic* port) {
      const Distance distance = distance_to(machine.gpu(gpu), *port);
      return distance == Distance::one_switch || distance == Distance::several_switches;
    });
  });
  return beside.empty() ? gpus : beside;
}

Route route_between(const Machine& machine, int from, int to) {
  Route route;
  const Gpu* source = machine.find(from);
  const Gpu* target = machine.find(to);
  if (source == nullptr || target == nullptr || from == to) return route;
  const int switched = std::min(links_to_switches(*source), links_to_switches(*target));
  route.through_switch = switched > 0;
  route.nvlinks = switched + std::max(links_to(*source, *target), links_to(*target, *source));
  route.distance = distance_between(*source, *target, target->state.pcie_path);
  const PeerFacts* facts = machine.find_pair(from, to);
  if (facts == nullptr) return route;
  route.peer_access = facts->access;
  if (route.distance == Distance::unknown) {
    route.distance = from_name<Distance>(facts->label).value_or(Distance::unknown);
  }
  if (route.nvlinks == 0 && facts->label.starts_with("NV")) {
    route.nvlinks = parse_number<std::uint8_t>(facts->label.substr(2)).value_or(0);
  }
  return route;
}

bool nccl_takes_peer_access(const Machine& machine, int from, int to) {
  const Route route = route_between(machine, from, to);
  const bool one_tree =
      route.distance == Distance::one_switch || route.distance == Distance::several_switches;
  return route.nvlinks > 0 || (route.peer_access.value_or(false) && one_tree);
}

bool is_busy(const Gpu& gpu) {
  const Bytes used = gpu.state.memory_used.value_or(Bytes{});
  const bool desktop = gpu.display.value_or(false);
  const Bytes idle_use =
      desktop ? std::max(gib(3), gpu.memory.value_or(Bytes{}).share(0.15)) : gib(1);
  // Utilisation trails by up to a second, so it counts only while someone still holds a context.
  const bool held = !gpu.state.memory_used || used > mib(64);
  return used > idle_use || (held && gpu.state.utilisation.value_or(0) >= (desktop ? 50 : 20));
}

}  // namespace gpuvet
