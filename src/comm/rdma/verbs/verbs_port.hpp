#pragma once

#include "comm/rdma/port.hpp"

namespace gpuvet::rdma {

/// Opens this machine's ports, with the GID, partition, service level and traffic class that NCCL's
/// variables and files give. `host` must outlive it.
OpenPort verbs_ports(driver::Host& host);

}  // namespace gpuvet::rdma
