#pragma once

// The three loads of the burn-in.

#include "measure/step_context.hpp"

namespace gpuvet::checks {

void load_tensor_cores(measure::StepContext& context);
void march_patterns(measure::StepContext& context);
void load_all_links(measure::StepContext& context);

}  // namespace gpuvet::checks
