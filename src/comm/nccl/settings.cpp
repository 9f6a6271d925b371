#include "comm/nccl/settings.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <limits>

#include "model/values/text.hpp"

namespace gpuvet::nccl {
namespace {

/// Container images and build scripts use some such names, which NCCL never reads.
bool steers_nccl(std::string_view name) {
  constexpr auto others = names("NCCL_VERSION", "NCCL_HOME", "NCCL_ROOT", "NCCL_ROOT_DIR",
                                "NCCL_INCLUDE_DIR", "NCCL_LIB_DIR");
  return name.starts_with("NCCL_") && !name.starts_with("NCCL_DEBUG") && !has(others, name);
}

std::string free_loopback_address() {
  const auto probe =
      process::own_descriptor(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket");
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* const any = reinterpret_cast<sockaddr*>(&address);
  if (bind(probe.get(), any, size) != 0 || getsockname(probe.get(), any, &size) != 0)
    throw process::Unavailable("the ranks meet over loopback, and `lo` has no free port");
  return fmt::format("127.0.0.1:{}", ntohs(address.sin_port));
}

bool is_set_to(const NcclSetup& loaded, const std::string& name, std::string_view value) {
  const auto found = loaded.settings.find(name);
  return found != loaded.settings.end() && found->second == value;
}

/// NCCL 2.23 uses cuMem host memory when it is told to, and later ones unless they are told not to.
bool tries_cumem_host(const NcclSetup& loaded) {
  if (is_set_to(loaded, "NCCL_CUMEM_ENABLE", "0")) return false;
  if (is_set_to(loaded, "NCCL_CUMEM_HOST_ENABLE", "1"))
    return !is_older(loaded.version, {2, 23, 0});
  return !is_set_to(loaded, "NCCL_CUMEM_HOST_ENABLE", "0") && !is_older(loaded.version, {2, 24, 0});
}

}  // namespace

bool is_older(std::string_view version, std::array<int, 3> release) {
  std::vector<int> numbers;
  for (const std::string_view part : split(version, '.'))
    numbers.push_back(parse_number<int>(part).value_or(std::numeric_limits<int>::max()));
  return std::ranges::lexicographical_compare(numbers, release);
}

bool meets_cumem_fault(const NcclSetup& loaded) {
  return loaded.cumem_host == CuMemHost::broken && tries_cumem_host(loaded) &&
         is_older(loaded.version, {2, 26, 5});
}

bool buffers_in_shm(const NcclSetup& loaded) {
  return !is_set_to(loaded, "NCCL_SHM_DISABLE", "1") &&
         (loaded.cumem_host != CuMemHost::works || !tries_cumem_host(loaded));
}

bool needs_sockets(const NcclSetup& loaded, Reach reach) {
  return reach == Reach::shared_gpu ||
         (reach == Reach::one_gpu && is_older(loaded.version, {2, 32, 0}));
}

NcclSettings user_settings(const process::Environment& environment, driver::Host& host) {
  NcclSettings settings;
  for (const auto& [name, value] : environment) {
    if (steers_nccl(name)) settings.emplace(name, value);
  }
  std::vector<std::string> files;
  if (const auto own = settings.find("NCCL_CONF_FILE");
      own != settings.end() && !own->second.empty()) {
    files.push_back(own->second);
  } else if (const auto home = environment.find("HOME"); home != environment.end()) {
    files.push_back(home->second + "/.nccl.conf");
  }
  files.emplace_back("/etc/nccl.conf");
  for (const std::string& file : files) {
    const std::string text = host.read(file).value_or("");
    for (const std::string_view line : split(text, '\n')) {
      const std::size_t equals = line.find('=');
      if (equals != std::string_view::npos && steers_nccl(line.substr(0, equals)))
        settings.emplace(line.substr(0, equals), trim(line.substr(equals + 1)));
    }
  }
  return settings;
}

NcclSettings own_settings(const NcclSetup& loaded, int rank, const Mode& mode) {
  const NcclSettings& user = loaded.settings;
  const Reach reach = mode.reach;
  NcclSettings own{
      // With no file, the log goes to the standard output. NET names merged ports. The files in
      // /dev/shm are named by ALLOC, and from 2.30 on by ALLOC_HOST.
      {"NCCL_DEBUG", "INFO"},
      {"NCCL_DEBUG_SUBSYS", "INIT,TUNING,NET,ALLOC,ALLOC_HOST"},
      {"NCCL_DEBUG_FILE", ""},
      {"NCCL_COMM_BLOCKING", "1"},
      // It would listen on a fixed port, beside any other job's.
      {"NCCL_RAS_ENABLE", "0"},
  };
  const bool avoids_nvlink = shares_gpus(reach) || reach == Reach::own_adapters;
  if (mode.without_nvls || avoids_nvlink) own["NCCL_NVLS_ENABLE"] = "0";
  if (mode.without_mnnvl || avoids_nvlink) own["NCCL_MNNVL_ENABLE"] = "0";
  if (reach == Reach::cluster) {
    if (!user.contains("NCCL_COMM_ID")) return own;
    throw process::Unavailable("NCCL_COMM_ID would send every pair of nodes to the same address");
  }
  own.insert({{"NCCL_SOCKET_IFNAME", "=lo"},
              {"NCCL_SOCKET_FAMILY", "AF_INET"},
              {"NCCL_OOB_NET_ENABLE", "0"},
              {"NCCL_ENV_PLUGIN", "none"},
              {"NCCL_PROFILER_PLUGIN", "none"}});
  // A file's value cannot be unset, only replaced.
  if (user.contains("NCCL_COMM_ID")) own["NCCL_COMM_ID"] = free_loopback_address();
  if (reach != Reach::own_adapters) {
    own.insert({{"NCCL_NET", "Socket"},
                {"NCCL_IB_DISABLE", "1"},
                {"NCCL_NET_PLUGIN", "none"},
                {"NCCL_GIN_PLUGIN", "none"},
                {"NCCL_COLLNET_ENABLE", "0"}});
  }
  // Ranks with different host IDs take each other for separate nodes, and may share a GPU.
  if (reach == Reach::own_adapters || needs_sockets(loaded, reach)) {
    own["NCCL_HOSTID"] = fmt::format("gpuvet-rank-{}", rank);
  } else if (reach == Reach::one_gpu) {
    own["NCCL_MULTI_RANK_GPU_ENABLE"] = "1";
  }
  return own;
}

}  // namespace gpuvet::nccl
