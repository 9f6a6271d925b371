#pragma once

#include <map>

#include "render/phrases.hpp"

namespace gpuvet::render {

using Pair = std::pair<int, int>;

/// One cell, in the roomy matrix and in the dense one.
struct PairMark {
  std::string text;
  std::string sign;
  Tone tone = Tone::plain;
  std::string legend = {};  ///< of `text`
  std::string sign_legend = {};
  const Measurement* measurement = nullptr;  ///< null when the step gave no figure
};
using PairMarks = std::map<Pair, PairMark>;

struct PairMatrix {
  std::string title;
  PairMarks marks;
};

/// The first series of rates between GPUs, and any other that shows a new odd pair.
std::vector<PairMatrix> pair_matrices(const Report& report, const Figures& figures);
/// The wires that carried the direct copies.
void add_wires(Page& page, const Figures& figures);

}  // namespace gpuvet::render
