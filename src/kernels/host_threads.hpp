#pragma once

#include <cstddef>
#include <functional>

namespace gpuvet::kernels {

/// Below a few MiB a thread costs more to start than it saves.
constexpr std::size_t words_per_thread = std::size_t{1} << 20U;

/// Calls `work(begin, end)` on parts of a buffer of so many 32-bit words, side by side on the CPUs
/// that the calling thread may use.
void share_out(std::size_t words, const std::function<void(std::size_t, std::size_t)>& work);

}  // namespace gpuvet::kernels
