#pragma once

#include <functional>
#include <string_view>

namespace gpuvet {

/// Takes a text piece by piece.
using Sink = std::function<void(std::string_view)>;

}  // namespace gpuvet
