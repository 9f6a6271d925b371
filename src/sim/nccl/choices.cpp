#include "sim/nccl/choices.hpp"

#include <fmt/format.h>

#include "model/values/text.hpp"
#include "sim/wires.hpp"

namespace gpuvet::sim {
namespace {

constexpr Rate socket_rate{2.6};
constexpr Rate shared_gpu_rate{0.9};

}  // namespace

NcclChoices::NcclChoices(Hardware& hardware, const nccl::Job& job, int rank, NcclSettings settings)
    : hardware_(hardware), job_(job), rank_(rank), settings_(std::move(settings)) {
  for (int step = 1; step < job.size(); ++step) {
    const int other = (rank + step) % job.size();
    if (job.member(other).host == job.member(rank).host && !settings_.contains("NCCL_HOSTID")) {
      locals_.push_back(other);
    } else {
      (shares_rack_with(other) ? in_rack_ : remotes_).push_back(other);
    }
  }
}

/// Simulated hosts are "sim00" and so on, and fill one rack after another.
bool NcclChoices::shares_rack_with(int other) const {
  const auto rack_of = [&](int rank) {
    const std::string_view host = job_.member(rank).host;
    const std::size_t digits = std::min(host.find_first_of("0123456789"), host.size());
    return parse_number<int>(host.substr(digits)).value_or(0) / hardware_.plan.nvlink.trays;
  };
  return hardware_.plan.nvlink.trays > 1 && !is_set("NCCL_MNNVL_ENABLE", "0") &&
         rack_of(other) == rack_of(rank_);
}

std::optional<int> NcclChoices::number_set(const std::string& name) const {
  const auto found = settings_.find(name);
  return found == settings_.end() ? std::nullopt : parse_number<int>(found->second);
}

bool NcclChoices::is_set(const std::string& name, std::string_view value) const {
  const auto found = settings_.find(name);
  return found != settings_.end() && lower_case(found->second) == value;
}

bool NcclChoices::has_peer_access(int other) const {
  const int far = gpu_of(other);
  if (far == gpu()) return true;
  if (hardware_.libraries.nccl_detour || is_set("NCCL_P2P_DISABLE", "1") ||
      !hardware_.peer_access(gpu(), far))
    return false;
  // Across a CPU it uses peer access only between two GPUs, as it does on AMD's.
  const PcieBlueprint& pcie = hardware_.plan.pcie;
  const bool one_switch = pcie.layout == BusLayout::switches &&
                          gpu() / pcie.gpus_per_switch == far / pcie.gpus_per_switch;
  return hardware_.card(far).active_ports() > 0 || one_switch || locals_.size() == 1;
}

bool NcclChoices::tries_nvls() const {
  return hardware_.switched() && hardware_.plan.nvlink.nvls_gbps > Rate{} && !locals_.empty() &&
         has_peer_access(locals_.front()) && !is_set("NCCL_NVLS_ENABLE", "0");
}

std::string_view NcclChoices::algorithm(Metric metric) const {
  if (metric != Metric::allreduce || locals_.size() < 4 || is_set("NCCL_ALGO", "ring"))
    return "RING";
  if (!uses_network()) return tries_nvls() ? "NVLS" : "RING";
  return tries_nvls() && hardware_.plan.nics.gpus_each == 1 ? "NVLS_TREE" : "TREE";
}

int NcclChoices::channels() const {
  int usual = hardware_.plan.gpu.capability >= 100 ? 32 : 24;
  if (hardware_.card(gpu()).active_ports() == 0) usual = 2;
  if (uses_network()) usual = locals_.empty() ? 4 : 16;
  return std::clamp(number_set("NCCL_MAX_NCHANNELS").value_or(usual), 1, usual);
}

bool NcclChoices::uses_network() const { return !remotes_.empty(); }

/// An adapter has the number of the GPU that it is beside.
int NcclChoices::adapter_of(int rank) const {
  return gpu_of(rank) - gpu_of(rank) % hardware_.plan.nics.gpus_each;
}

bool NcclChoices::is_beside_adapter(int rank) const {
  const int sharing = hardware_.plan.pcie.gpus_per_switch;
  return gpu_of(rank) / sharing == adapter_of(rank) / sharing;
}

/// A GPU that has no adapter beside it relays over NVLink to a rank that has one (PXN).
bool NcclChoices::has_gpu_direct() const {
  const auto relays = [&](int other) { return is_beside_adapter(other) && has_peer_access(other); };
  return !hardware_.network.no_gpu_direct &&
         (is_beside_adapter(rank_) || std::ranges::any_of(locals_, relays));
}

bool NcclChoices::uses_rdma() const {
  return hardware_.plan.nics.gbps > 0 && !hardware_.network.sockets &&
         !is_set("NCCL_IB_DISABLE", "1") && !is_set("NCCL_NET", "socket");
}

std::optional<std::pair<int, bool>> NcclChoices::neighbour() const {
  if (locals_.empty() || nccl::shares_gpus(job_.mode.reach)) return std::nullopt;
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
  if (algorithm(metric) == "NVLS")
    return linked * (nvlink.nvls_gbps / nvlink.copy_gbps * (ranks - 1) / (ranks + 1) * 9 / 7);
  const double ring = nvlink.ring_gbps > Rate{} ? nvlink.ring_gbps / nvlink.copy_gbps : 0.85;
  return linked * ring * (metric == Metric::alltoall ? 0.94 : 1);
}

Rate NcclChoices::through_adapters() const {
  std::set<int> adapters{adapter_of(rank_)};
  for (const int other : locals_) adapters.insert(adapter_of(other));
  const Rate all = hardware_.network_rate(adapter_of(rank_)) * static_cast<double>(adapters.size());
  if (!uses_rdma()) return socket_rate * (all / hardware_.plan.host.network_gbps);
  return all * (has_gpu_direct() ? 1 : 0.4);
}

Rate NcclChoices::bus_bandwidth(Metric metric) const {
  if (nccl::shares_gpus(job_.mode.reach)) return uses_network() ? socket_rate : shared_gpu_rate;
  const NvLinkBlueprint& nvlink = hardware_.plan.nvlink;
  Rate rate = locals_.empty() ? Rate{1e9} : inside_node(metric);
  if (!in_rack_.empty()) rate = std::min(rate, nvlink.copy_gbps * 0.85 * nvlink.ports);
  // A ring leaves a rack through the adapters of all its trays.
  const std::size_t trays = 1 + in_rack_.size() / (locals_.size() + 1);
  if (uses_network()) rate = std::min(rate, through_adapters() * static_cast<double>(trays));
  constexpr Rate one_channel{22};
  const std::optional<int> limit = number_set("NCCL_MAX_NCHANNELS");
  return limit ? std::min(rate, one_channel * std::max(*limit, 1)) : rate;
}

Bytes NcclChoices::host_buffers(Metric metric) const {
  if (std::ranges::all_of(locals_, [&](int other) { return has_peer_access(other); })) return {};
  const auto size_of = [&](const std::string& name, int usual) {
    return Bytes{static_cast<std::uint64_t>(std::max(number_set(name).value_or(usual), 0))};
  };
  const Bytes connection = size_of("NCCL_BUFFSIZE", 4 << 20) +
                           size_of("NCCL_LL_BUFFSIZE", 512 << 10) +
                           size_of("NCCL_LL128_BUFFSIZE", 4'915'200) + kib(16);
  const std::size_t peers = 1 + (metric == Metric::alltoall ? locals_.size() : 0);
  return connection * (locals_.size() + 1) * peers * static_cast<std::uint64_t>(channels());
}

std::string NcclChoices::start_log() const {
  std::string log;
  if (uses_rdma()) {
    const int gpus_each = hardware_.plan.nics.gpus_each;
    log = "NCCL INFO NET/IB : Using";
    for (int nic = 0; nic < hardware_.plan.count; nic += gpus_each)
      log += fmt::format(" [{}]mlx5_{}:1/IB", nic / gpus_each, nic);
    log += " [RO]; OOB lo:127.0.0.1<0>\n";
  }
  return log + fmt::format(
                   "NCCL INFO Using network {}\n"
                   "NCCL INFO NVLS multicast support is {}available on dev {}\n"
                   "NCCL INFO {} coll channels, 0 collnet channels\n",
                   uses_rdma() ? "IB" : "Socket", tries_nvls() ? "" : "not ", gpu(), channels());
}

std::string NcclChoices::connection_log() const {
  std::string log;
  const auto connect = [&](int other, const std::string& way) {
    log += fmt::format("NCCL INFO Channel 00/0 : {}[{}] -> {}[{}] {}\n", rank_, gpu(), other,
                       gpu_of(other), way);
  };
  for (const int other : locals_)
    connect(other, has_peer_access(other) ? "via P2P/CUMEM" : "via SHM/direct/direct");
  if (!in_rack_.empty()) connect(in_rack_.front(), "via P2P/MNNVL");
  if (!uses_network()) return log;
  connect(remotes_.front(), uses_rdma()
                                ? fmt::format("[send] via NET/IB/{}{}",
                                              adapter_of(rank_) / hardware_.plan.nics.gpus_each,
                                              has_gpu_direct() ? "/GDRDMA" : "")
                                : "[send] via NET/Socket/0");
  return log;
}

}  // namespace gpuvet::sim
