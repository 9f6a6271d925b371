#pragma once

#include "model/observations.hpp"

namespace gpuvet::sim {

/// Restates the buffers of a scaled machine's measurements at the sizes that they stand for.
/// Defects still count the words that were really checked.
inline void restate_at_true_size(Evidence& evidence) {
  Machine& machine = evidence.machine;
  for (Measurement& figure : evidence.seen.measurements)
    figure.bytes = machine.unscaled(figure.bytes);
  machine.scale = 1;
}

}  // namespace gpuvet::sim
