// What NCCL loaded and chose.

#include <fmt/format.h>

#include "model/values/text.hpp"
#include "render/sections/sections.hpp"

namespace gpuvet::render {
namespace {

std::string way_of(const NcclRoute& route) {
  if (!is_known(route.transport)) return std::string(name_of(route.transport));
  constexpr auto ways = names("peer access (P2P)", "host memory (SHM)", "RDMA", "TCP sockets");
  return fmt::format("{}{}", ways.at(static_cast<std::size_t>(route.transport)),
                     route.gpu_direct ? " with GPUDirect" : "");
}

}  // namespace

void add_nccl_setup(Page& page, const Report& report) {
  if (report.seen.nccl.empty()) return;
  const NcclSetup& setup = report.seen.nccl.front();
  std::vector<std::string> sentences;
  if (!setup.library.empty())
    sentences.push_back(fmt::format("NCCL {} is {}.", setup.version, setup.library));
  std::vector<std::string> ways;
  for (const NcclRoute& route : setup.routes) {
    if (!has(ways, way_of(route))) ways.push_back(way_of(route));
  }
  if (!ways.empty()) sentences.push_back(fmt::format("It sent by {}.", joined(ways, " and ")));
  const Figures reduced = figures_of(report, Check::nccl);
  if (!reduced.empty() && !reduced.front()->algorithm.empty()) {
    sentences.push_back(fmt::format("Its algorithm for the {} was {}.",
                                    row_of(reduced.front()->metric).label,
                                    reduced.front()->algorithm));
  }
  if (setup.by_sockets) {
    sentences.emplace_back(
        "The ranks share a GPU and so must use sockets. Their rates say nothing of the machine.");
  } else if (!reduced.empty() && proves_only_data(*reduced.front())) {
    sentences.push_back(fmt::format("The ranks {}, so their rates say nothing of the machine.",
                                    setup.shm_needed ? "had only small buffers" : "share a GPU"));
  }
  std::vector<std::string> settings;
  settings.reserve(setup.settings.size());
  for (const auto& [name, value] : setup.settings)
    settings.push_back(fmt::format("{}={}", name, value));
  if (!settings.empty())
    sentences.push_back(fmt::format("Your settings are {}.", joined(settings)));
  if (!sentences.empty()) page.add(Footnote{joined(sentences, " ")});
}

}  // namespace gpuvet::render
