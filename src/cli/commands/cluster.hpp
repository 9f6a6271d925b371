#pragma once

#include <memory>

#include "cluster/mailbox.hpp"

namespace gpuvet::cli {

/// All of `gpuvet-mpi`, its workers included. `join` starts MPI.
int run_cluster_program(std::vector<std::string> arguments,
                        const std::function<std::unique_ptr<cluster::Transport>()>& join);

}  // namespace gpuvet::cli
