#pragma once

// Where pip has put a file of one of NVIDIA's wheels, such as "nvidia/nccl/lib/libnccl.so.2".

#include <filesystem>

#include "process/spawn.hpp"

namespace gpuvet::process {

/// In the order in which the active Python would import them.
std::vector<std::filesystem::path> in_active_python(const std::filesystem::path& file,
                                                    const Environment& environment);

/// Beside a gpuvet that pip put in `prefix`. That Python need not be active: pipx links to the
/// program, and services start it by its path.
std::vector<std::filesystem::path> in_prefix(const std::filesystem::path& file,
                                             const std::filesystem::path& prefix);

}  // namespace gpuvet::process
