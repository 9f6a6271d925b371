#include "comm/pes/nvshmem/environment.hpp"

#include <fmt/format.h>

#include "discover/sysfs.hpp"
#include "model/values/text.hpp"

namespace gpuvet::pes {
namespace {

/// NVSHMEM's verbs transports take only InfiniBand and RoCE.
bool suits_verbs(const Nic& port) {
  return port.state == PortState::active && port.kind != NicKind::efa;
}

}  // namespace

Environment pe_environment(const Environment& user) {
  // The size of the heap means nothing to NVSHMEM's default kind, so it goes with the choice of
  // kind.
  const bool own_heap = user.contains("NVSHMEM_DISABLE_CUDA_VMM");
  Environment variables = user;
  std::erase_if(variables, [&](const auto& variable) {
    const std::string& name = variable.first;
    if (name == "CUDA_LAUNCH_BLOCKING") return true;  // a watching kernel must not hold its PE up
    if (name == "NVSHMEM_DISABLE_CUDA_VMM" || name == "NVSHMEM_SYMMETRIC_SIZE") return !own_heap;
    return name.starts_with("NVSHMEM_") && name != "NVSHMEM_DEBUG" && name != "NVSHMEM_DEBUG_FILE";
  });
  variables.insert({
      // Each hardware queue lengthens the making and the ending of a context, and a PE times only
      // one stream.
      {"CUDA_DEVICE_MAX_CONNECTIONS", "1"},
      {"NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME", "=lo"},
      {"NVSHMEM_REMOTE_TRANSPORT", "none"},
      // A fixed heap needs no sockets in /tmp, and a failed allocation returns instead of exiting.
      {"NVSHMEM_DISABLE_CUDA_VMM", "1"},
      {"NVSHMEM_CUMEM_GRANULARITY", "32M"},
      // What only collectives and remote transports use, and would slow the start.
      {"NVSHMEM_MAX_TEAMS", "8"},
      {"NVSHMEM_DISABLE_NCCL", "1"},
      {"NVSHMEM_DISABLE_NVLS", "1"},
      {"NVSHMEM_DISABLE_MNNVL", "1"},
      {"NVSHMEM_DISABLE_LOCAL_ONLY_PROXY", "1"},
  });
  return variables;
}

Environment network_environment(const Environment& user) {
  Environment variables = user;
  variables.erase("CUDA_LAUNCH_BLOCKING");  // a watching kernel must not hold its PE up
  variables.erase("NVSHMEM_BOOTSTRAP");     // the PEs meet by a unique ID
  variables.erase("NVSHMEM_SYMMETRIC_SIZE");
  variables.insert({{"NVSHMEM_DISABLE_NCCL", "1"}, {"NVSHMEM_DISABLE_NVLS", "1"}});
  variables["NVSHMEM_DISABLE_MNNVL"] = "1";  // NVLink between the nodes would spare the network
  return variables;
}

std::string network_obstacle(const Environment& user, driver::Host& host) {
  const auto chosen = user.find("NVSHMEM_REMOTE_TRANSPORT");
  const std::string transport = chosen == user.end() ? "ibrc" : lower_case(chosen->second);
  if (transport == "none" && !user.contains("NVSHMEM_IB_ENABLE_IBGDA"))
    return "NVSHMEM_REMOTE_TRANSPORT is none";
  if (transport == "libfabric" || transport == "ucx") return {};
  if (host.list("/dev/infiniband").empty()) {
    return "NVSHMEM has no network transport: there is no RDMA device in /dev/infiniband, and "
           "NVSHMEM_REMOTE_TRANSPORT names neither libfabric nor ucx";
  }
  if (std::ranges::any_of(discover::list_ports(host), suits_verbs)) return {};
  return "NVSHMEM has no network transport: its default needs an active InfiniBand or RoCE port. "
         "On EFA, set NVSHMEM_REMOTE_TRANSPORT=libfabric and NVSHMEM_LIBFABRIC_PROVIDER=efa";
}

}  // namespace gpuvet::pes
