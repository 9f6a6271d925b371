#pragma once

// Which blocks of faulty_lanes.cu have a fault, and how rare it is. Each block is one trial.

#include "kernels/pattern.hpp"

namespace gpuvet::bench {

/// The first blocks have no fault, and give the right signatures.
constexpr kernels::Word healthy_blocks = 2;

/// The fault strikes one operand in 2 to this power.
GPUVET_SHARED constexpr kernels::Word rarity_in(kernels::Word block) { return 14 + block % 7 * 2; }

}  // namespace gpuvet::bench
