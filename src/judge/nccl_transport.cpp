#include "judge/nccl_transport.hpp"

namespace gpuvet::judge {
namespace {

// These take the value in lower case.

bool is_on(std::string_view value) { return parse_number<int>(value).value_or(0) != 0; }
bool is_off(std::string_view value) { return value == "0"; }
bool is_local(std::string_view value) { return value == "0" || value == "loc"; }
bool is_socket(std::string_view value) { return value == "socket"; }
bool is_anything(std::string_view value) { return !value.empty(); }

template <int usual>
bool is_under(std::string_view value) {
  const int number = parse_number<int>(value).value_or(0);
  return number > 0 && number < usual;
}

/// A list that starts with '^' names what is left out.
bool leaves_out(std::string_view list, std::string_view name) {
  return !list.empty() && list.starts_with('^') == contains(list, name);
}
bool leaves_out_nvls(std::string_view value) { return leaves_out(value, "nvls"); }
bool leaves_out_ring(std::string_view value) { return leaves_out(value, "ring"); }
bool leaves_out_simple(std::string_view value) { return leaves_out(value, "simple"); }

struct CostlySetting {
  std::string_view name;
  bool (*costs)(std::string_view value);
  SettingCost cost;
  std::string_view effect;
};

// From NCCL's user guide.
constexpr auto costly_settings = std::to_array<CostlySetting>({
    {"NCCL_P2P_DISABLE", is_on, SettingCost::peer_access, "turns peer access off"},
    {"NCCL_P2P_LEVEL", is_local, SettingCost::peer_access, "turns peer access off"},
    {"NCCL_SHM_DISABLE", is_on, SettingCost::shared_memory, "turns shared memory off"},
    {"NCCL_NVLS_ENABLE", is_off, SettingCost::nvls, "turns NVLS off"},
    {"NCCL_ALGO", leaves_out_nvls, SettingCost::nvls, "leaves NVLS out"},
    {"NCCL_IB_DISABLE", is_on, SettingCost::rdma, "turns InfiniBand and RoCE off"},
    {"NCCL_NET", is_socket, SettingCost::rdma, "chooses TCP"},
    {"NCCL_NET_GDR_LEVEL", is_local, SettingCost::gpu_direct, "turns GPUDirect off"},
    {"NCCL_MAX_NCHANNELS", is_under<32>, SettingCost::speed, "leaves NCCL few channels"},
    {"NCCL_MAX_NRINGS", is_under<32>, SettingCost::speed, "leaves NCCL few channels"},
    {"NCCL_MAX_CTAS", is_under<32>, SettingCost::speed, "leaves NCCL few channels"},
    {"NCCL_ALGO", leaves_out_ring, SettingCost::speed,
     "leaves out the ring, which suits large arrays"},
    {"NCCL_PROTO", leaves_out_simple, SettingCost::speed,
     "leaves out the protocol for large arrays"},
    {"NCCL_BUFFSIZE", is_under<4 << 20>, SettingCost::speed, "shrinks NCCL's buffers"},
    {"NCCL_NTHREADS", is_under<512>, SettingCost::speed, "leaves NCCL few threads"},
    {"NCCL_GRAPH_FILE", is_anything, SettingCost::speed, "replaces the rings that NCCL would find"},
});

bool sends_by(const NcclSetup& setup, NcclTransport transport) {
  return std::ranges::count(setup.routes, transport, &NcclRoute::transport) > 0;
}

std::vector<Cause> led_by(std::optional<Cause> setting, std::vector<Cause> causes) {
  if (setting) causes.insert(causes.begin(), std::move(*setting));
  return causes;
}

}  // namespace

bool uses_sockets(const NcclSetup& setup) {
  return setup.routes.empty() ? setup.network == "Socket" : sends_by(setup, NcclTransport::sockets);
}

bool lacks_gpu_direct(const NcclSetup& setup) {
  return sends_by(setup, NcclTransport::rdma) &&
         std::ranges::none_of(setup.routes, &NcclRoute::gpu_direct);
}

std::optional<Finding> network_transport_fault(const Machine& machine, const NcclSetup& setup,
                                               bool others_use_rdma) {
  const std::size_t active = active_network_ports(machine.nics).size();
  if (uses_sockets(setup) && active > 0) {
    const auto setting = setting_that_costs(setup.settings, SettingCost::rdma);
    Finding finding =
        falling_short({.reference = others_use_rdma ? Reference::siblings : Reference::wire,
                       .may_be_meant = setting || !others_use_rdma},
                      {},
                      fmt::format("NCCL sends over TCP sockets, though the node has {}.",
                                  counted(active, "active RDMA port")));
    finding.code = Code::nccl_wrong_transport;
    return with_causes(std::move(finding),
                       led_by(setting, {advice("nccl-cannot-open-adapters", Confidence::likely)}));
  }
  const bool geforce = !machine.gpus.empty() && contains(machine.gpus.front().name, "GeForce");
  if (!lacks_gpu_direct(setup) || geforce) return std::nullopt;
  Finding finding{
      .code = Code::no_gpu_direct,
      .severity = Severity::warn,
      .evidence = "NCCL sends by RDMA without GPUDirect, so all data passes through host memory.",
      .nics = adapters_used(setup)};
  return with_causes(std::move(finding),
                     led_by(setting_that_costs(setup.settings, SettingCost::gpu_direct),
                            {advice("nccl-no-peermem"), advice("nccl-adapter-far")}));
}

std::optional<Finding> small_shared_memory(const Machine& machine, const NcclSetup& setup) {
  const bool ran = !setup.routes.empty();
  // The routes can show that NCCL found peer access after all.
  if (!setup.shm_needed || (ran && !sends_by(setup, NcclTransport::shm))) return std::nullopt;
  const auto whole = [&](Bytes unit) {
    return setup.shm_needed->rounded_up(unit).count / unit.count;
  };
  const std::string evidence = fmt::format(
      "/dev/shm has {} MiB free, and an NCCL job with {} on this node needs up to {} MiB there.{}",
      machine.shm_free.value_or(Bytes{}).count / mib(1).count, counted(setup.ranks.size(), "rank"),
      whole(mib(1)),
      ran ? " So gpuvet checked NCCL's data with small buffers, and not its speed." : "");
  return with_causes(
      {.code = Code::host_shm_small, .severity = Severity::warn, .evidence = evidence},
      {advice("shm-small", Confidence::confirmed, {{"size", fmt::format("{}g", whole(gib(1)))}})});
}

std::optional<Cause> setting_that_costs(const NcclSettings& settings, SettingCost cost) {
  for (const CostlySetting& row : costly_settings) {
    const auto found = settings.find(std::string(row.name));
    if (row.cost != cost || found == settings.end() || !row.costs(lower_case(trim(found->second))))
      continue;
    return advice("costly-nccl-setting",
                  cost == SettingCost::speed ? Confidence::likely : Confidence::confirmed,
                  {{"variable", std::string(row.name)},
                   {"value", quote(found->second)},
                   {"effect", std::string(row.effect)}});
  }
  return std::nullopt;
}

}  // namespace gpuvet::judge
