#pragma once

#include "model/report.hpp"

namespace gpuvet::render {

/// For pasting into a bug report.
std::string markdown(const Report& report);

}  // namespace gpuvet::render
