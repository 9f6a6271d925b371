#pragma once

// Linux's own reports of trouble on the bus, in the IOMMU and in the host's memory.

#include "logs/reader.hpp"

namespace gpuvet::logs {

/// Of "0000:3b:00", an address without its function, as the NVIDIA driver gives it in an Xid.
constexpr std::size_t device_address_length = 10;

/// The first PCI address in `text`, with its domain. Its function counts: on EPYC, root ports
/// differ only in that.
std::string first_address(std::string_view text);

/// `line` is in lower case.
std::optional<LoggedError> read_kernel_line(std::string_view line);

}  // namespace gpuvet::logs
