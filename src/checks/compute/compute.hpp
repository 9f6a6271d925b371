#pragma once

// The two kinds of step of the `compute` check.

#include "measure/step_context.hpp"

namespace gpuvet::checks {

void prove_every_unit(measure::StepContext& context);
void measure_compute_rate(measure::StepContext& context);

}  // namespace gpuvet::checks
