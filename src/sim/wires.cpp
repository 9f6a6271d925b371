#include "sim/wires.hpp"

#include <cmath>
#include <utility>

namespace gpuvet::sim {
namespace {

using namespace std::chrono_literals;

constexpr double pcie_bytes_per_byte = 1.08;
constexpr double errors_per_byte = 1.0 / mib(4).real();
constexpr double recoveries_per_byte = 1.0 / gib(8).real();

void claim(Route& route, Channel& channel) {
  for (Claim& held : route.claims) {
    if (held.channel == &channel) {
      held.weight += 1;
      return;
    }
  }
  route.claims.push_back({&channel, 1});
}

void slow_to(Route& route, Rate limit, Seconds setup, Seconds latency) {
  route.limit = std::min(route.limit, limit);
  route.setup = std::max(route.setup, setup);
  route.latency = std::max(route.latency, latency);
}

/// The share of its healthy rate that a GPU's way to the host keeps.
double pcie_health(const Card& card, const PcieBlueprint& pcie) {
  const double own = std::ldexp(card.link.lanes, card.link.generation - pcie.generation);
  const double above = card.upstream_lanes > 0 ? card.upstream_lanes : pcie.lanes;
  return std::min(own, above) / pcie.lanes;
}

}  // namespace

Wires::Wires(Hardware& hardware) : hardware_(hardware) {
  const Blueprint& plan = hardware.plan;
  const auto host_link = [&](double health) {
    return Duplex{{plan.pcie.to_gpu_gbps * health},
                  {plan.pcie.to_host_gbps * health},
                  {plan.pcie.duplex_gbps * health}};
  };
  for (const Card& card : hardware.cards) {
    const Channel nvlink{plan.nvlink.copy_gbps * card.port_capacity()};
    gpus_.push_back({{plan.gpu.memory_gbps * card.memory_pace},
                     host_link(pcie_health(card, plan.pcie)),
                     nvlink,
                     nvlink});
  }
  uplinks_.assign(hardware.cards.size(), host_link(1));
  const Rate one =
      hardware.switched() ? plan.nvlink.copy_gbps * plan.nvlink.ports : plan.pcie.peer_gbps;
  // It always carries one pair both ways.
  fabric_.capacity = one * std::max(hardware.fabric_share.value_or(1) * plan.count, 2.0);
}

void Wires::reach(Route& route, int worker, int place, bool writes) {
  if (!has(route.gpus, worker)) route.gpus.push_back(worker);
  if (place == no_gpu) return cross_to_host(route, worker, writes);
  touch_memory(route, place);
  if (place != worker) cross_to_peer(route, writes ? worker : place, writes ? place : worker);
}

void Wires::stage(Route& route, int from, int to) {
  touch_memory(route, from);
  touch_memory(route, to);
  cross_host(route, from, to);
}

void Wires::relay(Route& route) const {
  // Modelled: a program's own pipeline can beat the driver's staging by up to a half.
  route.limit = std::min(route.limit, hardware_.plan.pcie.staged_gbps * 1.5);
}

Rate Wires::lone_rate(const Route& route, int worker) const {
  Rate rate = route.limit;
  for (const Claim& held : route.claims) {
    rate = std::min(rate, held.channel->capacity * (1 / held.weight));
  }
  if (std::any_of(route.gpus.begin(), route.gpus.end(),
                  [&](int gpu) { return hardware_.card(gpu).has_fault(GpuFault::busy); })) {
    rate = rate * 0.45;
  }
  const bool braked = hardware_.card(worker).has_fault(GpuFault::power_brake);
  return braked && route.mover == Mover::kernel ? rate * 0.25 : rate;
}

void Wires::touch_memory(Route& route, int gpu) {
  if (!has(route.gpus, gpu)) route.gpus.push_back(gpu);
  claim(route, of(gpu).memory);
  slow_to(route, route.limit, 2.5us, 0.4us);
}

Rate Wires::cross_pcie(Route& route, int gpu, bool outward, bool past_switch) {
  const PcieBlueprint& pcie = hardware_.plan.pcie;
  const auto cross = [&](Duplex& link) {
    claim(route, outward ? link.out : link.in);
    claim(route, link.both);
  };
  Duplex& own = of(gpu).host;
  cross(own);
  if (past_switch && pcie.gpus_per_switch > 1) {
    cross(uplinks_.at(static_cast<std::size_t>(gpu / pcie.gpus_per_switch)));
  }
  Card& card = hardware_.card(gpu);
  if (pcie.c2c_links == 0) {
    route.taps.push_back({outward ? &card.pcie_sent : &card.pcie_received, pcie_bytes_per_byte});
  }
  if (card.has_fault(GpuFault::pcie_replays)) {
    route.taps.push_back({&card.pcie_replays, errors_per_byte});
  }
  return (outward ? own.out : own.in).capacity;
}

void Wires::cross_to_host(Route& route, int gpu, bool outward) {
  const PcieBlueprint& pcie = hardware_.plan.pcie;
  const Card& card = hardware_.card(gpu);
  Rate rate = cross_pcie(route, gpu, outward, true);
  if (route.mover == Mover::kernel) {
    rate = std::min(rate, pcie.kernel_gbps * pcie_health(card, pcie));
  }
  slow_to(route, rate * card.host_pace, 3us, pcie.c2c_links > 0 ? 0.8us : 1.2us);
}

void Wires::cross_host(Route& route, int from, int to) {
  cross_to_host(route, from, true);
  cross_to_host(route, to, false);
  slow_to(route, hardware_.plan.pcie.staged_gbps, 12us, 3us);
}

void Wires::cross_to_peer(Route& route, int from, int to) {
  if (hardware_.card(from).has_fault(GpuFault::peer_staged) ||
      hardware_.card(to).has_fault(GpuFault::peer_staged)) {
    return cross_host(route, from, to);
  }
  const PathFaults faults = hardware_.path(from, to);
  route.hangs |= faults.hangs;
  if (hardware_.fabric_share) claim(route, fabric_);
  if (hardware_.nvlinks_between(from, to) > 0) {
    return slow_to(route, cross_nvlink(route, from, to) * faults.pace, 7us, 0.9us);
  }
  const PcieBlueprint& pcie = hardware_.plan.pcie;
  const bool apart = from / pcie.gpus_per_switch != to / pcie.gpus_per_switch;
  Rate rate = std::min(
      {cross_pcie(route, from, true, apart), cross_pcie(route, to, false, apart), pcie.peer_gbps});
  if (route.mover == Mover::kernel && pcie.far_kernel_gbps > Rate{} &&
      hardware_.socket_of(from) != hardware_.socket_of(to)) {
    rate = std::min(rate, pcie.far_kernel_gbps);
  }
  slow_to(route, rate * faults.pace, 5us, 1.6us);
}

Rate Wires::cross_nvlink(Route& route, int from, int to) {
  const NvLinkBlueprint& nvlink = hardware_.plan.nvlink;
  const int links = hardware_.nvlinks_between(from, to);
  const auto capacity_at = [&](int gpu, int other) {
    double sum = 0;
    for (const Port& port : hardware_.card(gpu).ports)
      sum += hardware_.leads_to(port, other) ? port.pace : 0;
    return sum;
  };
  const double capacity = std::min(capacity_at(from, to), capacity_at(to, from));
  if (hardware_.switched()) {
    claim(route, of(from).nvlink_out);
    claim(route, of(to).nvlink_in);
  } else {
    const Channel direct{nvlink.copy_gbps * capacity};
    claim(route, direct_links_.try_emplace({from, to}, direct).first->second);
  }
  const auto tap = [&](int gpu, int other, double Port::*counter) {
    Card& card = hardware_.card(gpu);
    const double share = 1.0 / (hardware_.switched() ? card.active_ports() : links);
    bool noisy = card.has_fault(GpuFault::nvlink_crc);
    bool retrains = card.has_fault(GpuFault::nvlink_recoveries);
    for (Port& port : card.ports) {
      if (!hardware_.leads_to(port, other)) continue;
      route.taps.push_back({&(port.*counter), share});
      if (std::exchange(noisy, false)) route.taps.push_back({&port.crc_errors, errors_per_byte});
      if (std::exchange(retrains, false))
        route.taps.push_back({&port.recoveries, recoveries_per_byte});
    }
  };
  tap(from, to, &Port::sent);
  tap(to, from, &Port::received);
  return (route.mover == Mover::kernel ? nvlink.kernel_gbps : nvlink.copy_gbps) * capacity;
}

}  // namespace gpuvet::sim
