#pragma once

// NCCL's variables that can cost speed, from its user guide.

#include "judge/wording.hpp"

namespace gpuvet::judge {

/// What a setting takes away.
enum class SettingCost { peer_access, shared_memory, nvls, rdma, gpu_direct, speed };

/// The first of the user's settings that does, as a cause.
std::optional<Cause> setting_that_costs(const NcclSettings& settings, SettingCost cost);

}  // namespace gpuvet::judge
