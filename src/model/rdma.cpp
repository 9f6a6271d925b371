#include "model/rdma.hpp"

#include <bit>

#include "model/topology.hpp"
#include "model/values/text.hpp"

namespace gpuvet {
namespace {

/// About half a millisecond of data, which is a hundred times the cost of starting a transfer. Two
/// such buffers for each of two ports still fit the smallest BAR1, of 256 MiB.
Bytes transfer_size(const Machine& machine, const Nic& port) {
  const double bytes = port.software ? 0 : port.rate_gbps.value_or(0) / 8 * 5e5;
  const Bytes size{std::bit_ceil(static_cast<std::uint64_t>(bytes))};
  return std::max(machine.scaled(std::clamp(size, kib(256), mib(32))), Bytes{256});
}

}  // namespace

const Nic* find_port(const Machine& machine, std::string_view name) {
  const auto found = std::ranges::find(machine.nics, name, &Nic::name);
  return found == machine.nics.end() ? nullptr : &*found;
}

bool is_beside_a_gpu(const Machine& machine, const Nic& port) {
  const Gpu* gpu = port.nearest_gpus.empty() ? nullptr : machine.find(port.nearest_gpus.front());
  return gpu != nullptr &&
         has(std::array{Distance::one_switch, Distance::several_switches}, distance_to(*gpu, port));
}

bool is_storage_port(const Machine& machine, const Nic& port) {
  const auto is_beside = [&](const Nic& each) { return is_beside_a_gpu(machine, each); };
  return !is_beside(port) && std::ranges::any_of(machine.nics, is_beside);
}

std::vector<RdmaPort> rdma_ports(const Machine& machine, const std::vector<int>& gpus) {
  std::map<int, int> ports_of_gpu;
  std::vector<RdmaPort> ports;
  for (const Nic* port : active_network_ports(machine.nics)) {
    std::vector<int> near = gpus;
    std::erase_if(near, [&](int gpu) { return !has(port->nearest_gpus, gpu); });
    if (near.empty() && is_beside_a_gpu(machine, *port)) continue;
    if (near.empty()) near = gpus;

    RdmaPort& chosen =
        ports.emplace_back(RdmaPort{.name = port->name, .size = transfer_size(machine, *port)});
    if (near.empty() || port->software || is_storage_port(machine, *port)) continue;
    const int gpu = std::ranges::min(near, {}, [&](int each) { return ports_of_gpu[each]; });
    ++ports_of_gpu[gpu];
    chosen.gpu = gpu;
    chosen.uuid = machine.gpu(gpu).uuid;
  }
  return ports;
}

// NCCL's user guide gives the syntax: "^" excludes, "=" asks for whole names and not prefixes, and
// ":N" names a port.
bool is_selected_by(std::string_view hca_list, std::string_view port_name) {
  const bool excludes = hca_list.starts_with('^');
  hca_list.remove_prefix(excludes ? 1 : 0);
  const bool exact = hca_list.starts_with('=');
  hca_list.remove_prefix(exact ? 1 : 0);

  const std::vector<std::string_view> own = split(port_name, ':');
  const auto fits = [&](std::string_view entry) {
    const std::vector<std::string_view> asked = split(entry, ':');
    const bool any_port = asked.size() < 2 || asked[1].empty();
    return !asked[0].empty() && (exact ? own[0] == asked[0] : own[0].starts_with(asked[0])) &&
           (any_port || asked[1] == (own.size() < 2 ? "1" : own[1]));
  };
  return (hca_list.empty() || std::ranges::any_of(split(hca_list, ','), fits)) != excludes;
}

std::optional<Rate> rdma_rate_of(const Nic& port) {
  // No public figure shows one queue pair to carry more than this.
  constexpr double most_gbps = 400;
  // Packet headers take the rest of a PCIe link.
  constexpr double pcie_payload_share = 0.8;
  if (port.software || port.rate_gbps.value_or(0) <= 0) return std::nullopt;
  const Rate line{std::min(*port.rate_gbps, most_gbps) / 8 * rdma_payload_share};
  return port.pcie ? std::min(line, nominal_rate(*port.pcie) * pcie_payload_share) : line;
}

}  // namespace gpuvet
