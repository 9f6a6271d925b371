#pragma once

// What the host gives a job beside its GPUs, as this process's control group and limits allow it.

#include <optional>
#include <string>
#include <vector>

#include "model/values/names.hpp"
#include "model/values/units.hpp"

namespace gpuvet {

/// Why a folder was looked at. Of the other mounts, only those in trouble are kept.
enum class MountUse { temporary, working, other };
constexpr auto names_of(MountUse) { return names("temporary", "working", "other"); }

enum class MountState { working, silent, broken, remounted_read_only };
constexpr auto names_of(MountState) {
  return names("working", "silent", "broken", "remounted-read-only");
}

struct Mount {
  std::string path;
  MountUse use = MountUse::other;
  MountState state = MountState::working;
  std::optional<Bytes> size;  ///< these three are empty where nothing can be written anyway
  std::optional<Bytes> free;
  std::optional<std::uint64_t> free_inodes;
};

/// How long a mount has to answer before it counts as silent.
constexpr Seconds mount_timeout{2};

struct HostResources {
  std::optional<int> all_cpus;
  std::optional<double> cpus;  ///< what the control group's quota and its set of CPUs leave
  std::optional<Bytes> all_memory;
  std::optional<Bytes> memory;
  bool in_slurm_job = false;               ///< so the job itself asked for those limits
  std::optional<std::uint64_t> oom_kills;  ///< in the control group, since it was made
  std::optional<Bytes> locked_memory;      ///< empty for no limit
  std::optional<std::uint64_t>
      open_files;  ///< the hard limit, to which a program can raise its own
  std::vector<Mount> mounts;
};

/// How much the CPUs are asked for at one moment.
struct CpuDemand {
  std::optional<int> runnable;  ///< threads, on the whole host and beside the one that asks
  std::optional<std::uint64_t> periods;  ///< of the control group's quota, so far
  std::optional<std::uint64_t> throttled_periods;
};

}  // namespace gpuvet
