#pragma once

// A steady rate against the same rate of like GPUs, which is a far finer measure than any table.

#include "expect/rate_model.hpp"

namespace gpuvet::expect {

struct Lag {
  double usual = 0;          ///< what the faster quarter of its siblings reach
  std::size_t siblings = 0;  ///< GPUs, or directions between them
  bool one_witness = false;  ///< `usual` is only the fastest one's, which could be a fluke
};

/// The figures that fall short of their siblings', by their places in `figures`. One counts against
/// the machine only when it has been measured again alone.
std::map<std::size_t, Lag> find_laggards(const RateModel& rate_model,
                                         std::span<const Measurement> figures);

}  // namespace gpuvet::expect
