#include "nccl/setups.hpp"

namespace gpuvet::nccl {

std::vector<NcclSetup> setups_by_node(const Job& job, const std::vector<NcclSetup>& of_ranks,
                                      bool started) {
  std::vector<NcclSetup> nodes;
  for (int rank = 0; rank < job.size(); ++rank) {
    const NcclSetup& own = of_ranks.at(static_cast<std::size_t>(rank));
    const Member& member = job.member(rank);
    if (own.version.empty()) continue;
    if (nodes.empty() || nodes.back().host != member.host) {
      NcclSetup& node = nodes.emplace_back(own);
      node.host = member.host;
      node.started = started;
      node.by_sockets = job.reach == Reach::shared_gpu;
      node.by_network = job.reach == Reach::own_adapters;
      node.routes.clear();
    }
    NcclSetup& node = nodes.back();
    node.ranks.push_back(rank);
    node.gpus.push_back(member.gpu);
    if (node.nvls_error.empty()) node.nvls_error = own.nvls_error;
    for (NcclRoute route : own.routes) {
      std::ranges::sort(route.to);
      node.routes.push_back(std::move(route));
    }
  }
  return nodes;
}

}  // namespace gpuvet::nccl
