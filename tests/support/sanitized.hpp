#pragma once

namespace gpuvet::test {

/// Sanitized code runs ten times as slowly, and it needs each path once, not each seed.
#ifdef GPUVET_SANITIZED
constexpr bool every_seed = false;
#else
constexpr bool every_seed = true;
#endif

}  // namespace gpuvet::test
