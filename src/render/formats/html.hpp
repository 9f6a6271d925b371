#pragma once

#include "model/report.hpp"

namespace gpuvet::render {

/// One self-contained page.
std::string html(const Report& report);

}  // namespace gpuvet::render
