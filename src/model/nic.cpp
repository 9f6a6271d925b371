#include "model/nic.hpp"

#include <algorithm>

namespace gpuvet {

std::string card_of(const Nic& port) {
  if (port.card) return std::to_string(*port.card);
  // The addresses of one card's ports differ only in the function, which follows the dot.
  return port.address.empty() ? port.name : port.address.substr(0, port.address.find('.'));
}

bool is_nvswitch_bridge(const Nic& port, std::span<const Nic> all) {
  constexpr auto board_ids = names("MT_0000001121", "NVD0000000079");
  if (port.manages_switches || has(board_ids, port.model)) return true;
  // ibstat gives no board ID. It shows the bridge as one ConnectX-7 with four InfiniBand ports of
  // 100 Gb/s, and NVIDIA sells no network card like that.
  const auto is_like_bridge = [&](const Nic& other) {
    return other.model == "MT4129" && other.kind == NicKind::infiniband && other.rate_gbps <= 100 &&
           other.card && other.card == port.card;
  };
  return std::ranges::count_if(all, is_like_bridge) == 4;
}

std::vector<const Nic*> network_ports(std::span<const Nic> all) {
  const auto is_physical = [](const Nic& port) { return !port.virtual_function && !port.software; };
  const bool only_virtual = std::ranges::none_of(all, is_physical);
  std::vector<const Nic*> ports;
  for (const Nic& port : all) {
    if ((is_physical(port) || only_virtual) && !is_nvswitch_bridge(port, all))
      ports.push_back(&port);
  }
  return ports;
}

std::vector<const Nic*> active_network_ports(std::span<const Nic> all) {
  std::vector<const Nic*> ports = network_ports(all);
  std::erase_if(ports, [](const Nic* port) { return port->state != PortState::active; });
  return ports;
}

CounterKind kind_of_counter(std::string_view name) {
  const auto* const row = std::ranges::find(port_counters, name, &PortCounter::name);
  return row == port_counters.end() ? CounterKind::resent : row->kind;
}

NicState change_between(const NicState& before, const NicState& after) {
  NicState change{after.name, after.state};
  for (const auto& [name, count] : after.errors) {
    const auto first = before.errors.find(name);
    if (first != before.errors.end() && count > first->second)
      change.errors[name] = count - first->second;
  }
  return change;
}

}  // namespace gpuvet
