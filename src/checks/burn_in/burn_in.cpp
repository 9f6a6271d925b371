#include "checks/burn_in/burn_in.hpp"

#include "checks/table.hpp"

namespace gpuvet::checks {

void run_burn_in(measure::StepContext& context) {
  const Metric metric = context.step().metric;
  if (metric == Metric::matmul) return load_tensor_cores(context);
  metric == Metric::pattern_march ? march_patterns(context) : load_all_links(context);
}

}  // namespace gpuvet::checks
