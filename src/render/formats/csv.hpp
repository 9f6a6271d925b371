#pragma once

#include "model/report.hpp"
#include "model/values/sink.hpp"

namespace gpuvet::render {

/// A row for each measurement, as RFC 4180 has it. No cell is a formula to a spreadsheet.
void write_csv(const Report& report, const Sink& sink);

}  // namespace gpuvet::render
