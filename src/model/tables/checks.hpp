#pragma once

// Every check, a row each, in the order in which reports show them.

#include "model/tables/codes.hpp"
#include "model/tables/untested.hpp"

namespace gpuvet {

enum class Level { quick, standard, deep };
constexpr auto names_of(Level) { return names("quick", "standard", "deep"); }

enum class Check {
  driver,
  launch,
  vecadd,
  compute,
  memory,
  host_link,
  peer,
  pes,
  nccl,
  burn_in,
  health,
  nic,
  rdma,
  host,
  count
};

struct CheckRow {
  Check id;
  std::string_view name;
  std::string_view title;
  std::optional<Code> defect;  ///< the finding for a wrong result of it
  std::optional<Area> covers;  ///< what is not tested when no check that covers it has run
  std::string_view proving;    ///< what its step that has no figure is doing
  Level least_level = Level::quick;
  bool listens = false;  ///< it needs no context, and puts no load on anything
};

inline constexpr auto check_rows = std::to_array<CheckRow>({
    {Check::driver, "driver", "Driver"},
    {Check::launch, "launch", "Kernel launch", Code::compute_wrong, Area::computation,
     "launching grids"},
    {Check::vecadd, "vecadd", "Vector add", Code::compute_wrong, Area::computation,
     "adding short vectors"},
    {Check::compute, "compute", "Arithmetic", Code::compute_wrong, Area::computation,
     "checking every unit of every SM"},
    {Check::memory, "memory", "Memory", Code::memory_corrupt, Area::memory},
    {Check::host_link, "host-link", "Host link", Code::host_data_corrupt, Area::host_copies},
    {Check::peer, "peer", "Between GPUs", Code::peer_data_corrupt, Area::peer_copies},
    {Check::pes, "pes", "NVSHMEM", Code::pe_data_corrupt, Area::nvshmem},
    {Check::nccl, "nccl", "NCCL", Code::nccl_data_corrupt, Area::nccl},
    {.id = Check::burn_in,
     .name = "burn-in",
     .title = "Burn-in",
     .defect = Code::compute_wrong,
     .least_level = Level::deep},
    {.id = Check::health, .name = "health", .title = "Health", .listens = true},
    {.id = Check::nic, .name = "nic", .title = "Network adapters", .listens = true},
    {Check::rdma, "rdma", "RDMA", Code::rdma_data_corrupt},
    {.id = Check::host, .name = "host", .title = "Host", .listens = true},
});
static_assert(has_every_row(check_rows));

constexpr auto names_of(Check) { return names_of_rows(check_rows); }

constexpr CheckRow row_of(Check check) {
  if (is_known(check)) return check_rows[static_cast<std::size_t>(check)];
  return {check, name_of(check), name_of(check)};
}

}  // namespace gpuvet
