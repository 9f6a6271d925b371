#pragma once

#include "driver/platform.hpp"
#include "pes/team.hpp"

namespace gpuvet::pes {

struct Settings {
  Seed seed = 0;
  Seconds patience{10};  ///< a PE that keeps the others waiting this long has hung
};

/// The `pes` check on `gpus`, or for `hello pes` the greetings. Whatever goes wrong, and whatever
/// could not run, is in the result.
Observations check(driver::Host& host, const TeamFactory& make_team, const Machine& machine,
                   const Request& request, const std::vector<int>& gpus, Settings settings);

/// How many PEs `check` starts when all of the request's GPUs are sound.
int planned_pes(const Machine& machine, const Request& request);

}  // namespace gpuvet::pes
