#pragma once

#include "judge/inquiry.hpp"

namespace gpuvet::judge {

/// Whether a `bandwidth` run works, reaches its rate and its speed-up, and repeats. They are read
/// from a report that is already judged, and change nothing in it.
std::vector<Criterion> bandwidth_criteria(const Inquiry& inquiry, const Report& report);

}  // namespace gpuvet::judge
