#pragma once

// The rates of arithmetic that follow from a GPU's SMs and clock.

#include "expect/profile.hpp"

namespace gpuvet::expect {

/// In TFLOP/s. Empty where the model's rate is cut or unconfirmed, or gpuvet's instructions cannot
/// reach it. Such a figure can only be held against like GPUs.
std::optional<Expectation> arithmetic_rate(const Profile& profile, const Measurement& figure);

/// Whether the power limit was setting the clock, which it does differently for each chip.
inline bool is_power_capped(const Measurement& figure) {
  return (figure.slowdowns.value_or(0) & slowdown::power_cap) != 0;
}

}  // namespace gpuvet::expect
