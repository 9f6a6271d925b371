#pragma once

#include "model/report.hpp"

namespace gpuvet::render {

struct TextStyle {
  bool colour = false;
  int width = 100;        ///< where prose wraps
  bool for_file = false;  ///< it is kept or sent on, so findings say all that identifies a GPU
  bool brief = false;     ///< `check` gives a line a check, and the tables of those with a finding
};

/// The report as its command shows it. The last line is the verdict.
std::string text(const Report& report, TextStyle style = {});

}  // namespace gpuvet::render
