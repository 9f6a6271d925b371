#pragma once

// Linux's own reports of trouble on the bus, in the IOMMU and in the host's memory.

#include "logs/reader.hpp"

namespace gpuvet::logs {

/// `line` is in lower case.
std::optional<LoggedError> read_kernel_line(std::string_view line);

}  // namespace gpuvet::logs
