#include "sim/nccl/choices.hpp"

#include <fmt/format.h>

#include "model/values/text.hpp"
#include "sim/wires.hpp"

namespace gpuvet::sim {
namespace {

constexpr Rate socket_rate{2.6};
constexpr int usual_channels = 24;

}  // namespace

NcclChoices::NcclChoices(Hardware& hardware, const nccl::Job& job, int rank, NcclSettings settings)
    : hardware_(hardware), job_(job), rank_(rank), settings_(std::move(settings)) {
  for (int step = 1; step < job.size() && !settings_.contains("NCCL_HOSTID"); ++step) {
    const int other = (rank + step) % job.size();
    if (job.member(other).host == job.member(rank).host) locals_.push_back(other);
  }
}

bool NcclChoices::is_set(const std::string& name, std::string_view value) const {
  const auto found = settings_.find(name);
  return found != settings_.end() && lower_case(found->second) == value;
}

bool NcclChoices::has_peer_access(int other) const {
  return !hardware_.nccl_detour && !is_set("NCCL_P2P_DISABLE", "1") &&
         hardware_.peer_access(gpu(), gpu_of(other));
}

bool NcclChoices::tries_nvls() const {
  return hardware_.switched() && hardware_.plan.nvlink.nvls_gbps > Rate{} && !locals_.empty() &&
         has_peer_access(locals_.front()) && !is_set("NCCL_NVLS_ENABLE", "0");
}

bool NcclChoices::uses_nvls(Metric metric) const {
  return metric == Metric::allreduce && tries_nvls() && locals_.size() >= 4 && !uses_network() &&
         !is_set("NCCL_ALGO", "ring");
}

bool NcclChoices::uses_network() const { return std::ssize(locals_) + 1 < job_.size(); }

bool NcclChoices::uses_rdma() const {
  return hardware_.plan.nics.gbps > 0 && !hardware_.network.sockets &&
         !is_set("NCCL_IB_DISABLE", "1") && !is_set("NCCL_NET", "socket");
}

std::optional<std::pair<int, bool>> NcclChoices::neighbour() const {
  if (locals_.empty()) return std::nullopt;
  const auto linked = std::ranges::find_if(
      locals_, [&](int other) { return hardware_.nvlinks_between(gpu(), gpu_of(other)) > 0; });
  const int other = linked == locals_.end() ? locals_.front() : *linked;
  return std::pair(other, has_peer_access(other));
}

Rate NcclChoices::hop_to(int other) const {
  Wires wires(hardware_);
  Route route{Mover::copy_engine};
  has_peer_access(other) ? wires.reach(route, gpu(), gpu_of(other), true)
                         : wires.stage(route, gpu(), gpu_of(other));
  return wires.lone_rate(route, gpu());
}

Rate NcclChoices::inside_node(Metric metric) const {
  const NvLinkBlueprint& nvlink = hardware_.plan.nvlink;
  if (!has_peer_access(locals_.front()) && !neighbour()->second)
    return hop_to(locals_.front()) * 0.6;
  Rate linked;
  std::size_t partners = 0;
  for (const int other : locals_) {
    if (!has_peer_access(other) || hardware_.nvlinks_between(gpu(), gpu_of(other)) == 0) continue;
    // Behind switches, one hop has all the links.
    if (!hardware_.switched() || partners == 0) linked = linked + hop_to(other);
    ++partners;
  }
  if (partners < std::min<std::size_t>(locals_.size(), 2)) return hop_to(locals_.front()) * 0.7;
  const auto ranks = static_cast<double>(locals_.size() + 1);
  if (uses_nvls(metric))
    return linked * (nvlink.nvls_gbps / nvlink.copy_gbps * (ranks - 1) / (ranks + 1) * 9 / 7);
  const double ring = nvlink.ring_gbps > Rate{} ? nvlink.ring_gbps / nvlink.copy_gbps : 0.85;
  return linked * ring * (metric == Metric::alltoall ? 0.94 : 1);
}

Rate NcclChoices::through_adapter() const {
  if (job_.reach == nccl::Reach::shared_gpu) return socket_rate;
  const Rate rate = hardware_.network_rate(gpu());
  if (!uses_rdma()) return socket_rate * (rate / hardware_.plan.host.network_gbps);
  return rate * (hardware_.network.no_gpu_direct ? 0.4 : 1);
}

Rate NcclChoices::bus_bandwidth(Metric metric) const {
  Rate rate = locals_.empty() ? Rate{1e9} : inside_node(metric);
  if (uses_network())
    rate = std::min(rate, through_adapter() * static_cast<double>(locals_.size() + 1));
  const auto limit = settings_.find("NCCL_MAX_NCHANNELS");
  if (limit == settings_.end()) return rate;
  constexpr Rate one_channel{22};
  return std::min(rate, one_channel * std::max(parse_number<int>(limit->second).value_or(1), 1));
}

std::string NcclChoices::start_log() const {
  std::string log;
  if (uses_rdma()) {
    log = "NCCL INFO NET/IB : Using";
    for (int nic = 0; nic < hardware_.plan.count; ++nic)
      log += fmt::format(" [{0}]mlx5_{0}:1/IB", nic);
    log += " [RO]; OOB lo:127.0.0.1<0>\n";
  }
  return log + fmt::format(
                   "NCCL INFO Using network {}\n"
                   "NCCL INFO NVLS multicast support is {}available on dev {}\n"
                   "NCCL INFO {} coll channels, 0 collnet channels\n",
                   uses_rdma() ? "IB" : "Socket", tries_nvls() ? "" : "not ", gpu(),
                   usual_channels);
}

std::string NcclChoices::connection_log() const {
  std::string log;
  const auto connect = [&](int other, const std::string& way) {
    log += fmt::format("NCCL INFO Channel 00/0 : {}[{}] -> {}[{}] {}\n", rank_, gpu(), other,
                       gpu_of(other), way);
  };
  for (const int other : locals_)
    connect(other, has_peer_access(other) ? "via P2P/CUMEM" : "via SHM/direct/direct");
  if (!uses_network()) return log;
  connect((rank_ + static_cast<int>(locals_.size()) + 1) % job_.size(),
          uses_rdma() ? fmt::format("[send] via NET/IB/{}{}", gpu(),
                                    hardware_.network.no_gpu_direct ? "" : "/GDRDMA")
                      : "[send] via NET/Socket/0");
  return log;
}

}  // namespace gpuvet::sim
