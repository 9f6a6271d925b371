#include "model/nccl.hpp"

#include "model/values/text.hpp"

namespace gpuvet {

std::vector<std::string> adapters_used(const NcclSetup& setup) {
  std::vector<std::string> used;
  for (const NcclRoute& route : setup.routes) {
    for (const std::string_view port : split(route.adapter, '+')) {
      if (!port.empty() && !has(used, port)) used.emplace_back(port);
    }
  }
  return used;
}

bool leaves_node_by(const NcclSetup& setup, NcclTransport transport) {
  const auto elsewhere = [&](int rank) { return !has(setup.ranks, rank); };
  return std::ranges::any_of(setup.routes, [&](const NcclRoute& route) {
    return route.transport == transport && std::ranges::any_of(route.to, elsewhere);
  });
}

}  // namespace gpuvet
