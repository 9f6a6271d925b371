#pragma once

namespace gpuvet::test {

/// Sanitized code runs several times as slowly, and it needs each path once, not each seed.
#ifdef GPUVET_SANITIZED
constexpr bool every_seed = false;
#else
constexpr bool every_seed = true;
#endif

/// The step of a loop whose turns differ only in their data.
constexpr unsigned seed_step = every_seed ? 1 : 7;

}  // namespace gpuvet::test
