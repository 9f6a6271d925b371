#pragma once

#include "model/report.hpp"

namespace gpuvet::render {

/// For node_exporter's textfile collector. Every series says whether it is simulated.
std::string prometheus(const Report& report);

}  // namespace gpuvet::render
