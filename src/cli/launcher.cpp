#include "cli/launcher.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>

#include "model/values/names.hpp"
#include "model/values/text.hpp"

namespace gpuvet::cli {
namespace {

std::optional<int> number_in(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? std::nullopt : parse_number<int>(value);
}

}  // namespace

std::string host_name() {
  std::array<char, 256> host{};
  return gethostname(host.data(), host.size() - 1) == 0 ? host.data() : "";
}

Launcher find_launcher() {
  // An mpirun inside a Slurm job passes on the job's variables, so its own come first.
  constexpr std::array<std::pair<const char*, const char*>, 3> launchers{
      {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
       {"PMI_RANK", "PMI_SIZE"},
       {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}};
  Launcher launcher;
  for (const auto& [rank, size] : launchers) {
    if (launcher.rank || !number_in(size)) continue;
    launcher.rank = number_in(rank);
    launcher.ranks = *number_in(size);
  }
  // MPICH's launcher hands the first node's variables to all the others.
  const char* node = number_in("MPI_LOCALNRANKS") ? nullptr : std::getenv("SLURMD_NODENAME");
  if (node != nullptr) launcher.slurm_node = node;
  launcher.alone_on_node = launcher.ranks <= number_in("SLURM_STEP_NUM_NODES").value_or(1);
  return launcher;
}

std::string Launcher::node_name(bool simulated) const {
  if (!slurm_node.empty() && (alone_on_node || !simulated)) return slurm_node;
  if (!simulated) return host_name();
  if (!rank) return {};
  return fmt::format("sim{:0{}}", *rank,
                     std::max<std::size_t>(2, std::to_string(ranks - 1).size()));
}

}  // namespace gpuvet::cli
