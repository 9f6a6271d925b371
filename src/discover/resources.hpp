#pragma once

// The cores and memory that this process may really use. /proc shows the whole host's, even in a
// container, so these also go up through the control groups of version 1 and 2.

#include "driver/platform.hpp"
#include "model/host_resources.hpp"

namespace gpuvet::discover {

/// The first word after `key` at the start of a line.
std::optional<std::uint64_t> number_after(std::string_view text, std::string_view key);

/// What can still be taken now. Pinning past a control group's limit brings the out-of-memory
/// killer, and not an error.
std::optional<Bytes> available_memory(driver::Host& host);

HostResources host_resources(driver::Host& host, std::vector<Mount> mounts);

CpuDemand cpu_demand(driver::Host& host);

}  // namespace gpuvet::discover
