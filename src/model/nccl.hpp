#pragma once

// What NCCL said of itself, in a run or in a pasted log.

#include <map>
#include <vector>

#include "model/tables/metrics.hpp"
#include "model/values/units.hpp"

namespace gpuvet {

/// `rdma` is NCCL's own InfiniBand and RoCE transport, or a vendor's network plug-in.
enum class NcclTransport { p2p, shm, rdma, sockets };
constexpr auto names_of(NcclTransport) { return names("p2p", "shm", "rdma", "sockets"); }

/// How one rank sends to some others.
struct NcclRoute {
  int from = 0;
  std::vector<int> to;
  NcclTransport transport = NcclTransport::p2p;
  std::string adapter;      ///< "mlx5_0", or "mlx5_0+mlx5_1" for ports that NCCL has merged
  bool gpu_direct = false;  ///< the adapter reads the GPU's memory itself

  bool operator==(const NcclRoute&) const = default;
};

/// NCCL's own variables, by name.
using NcclSettings = std::map<std::string, std::string>;

/// Whether the driver can give host memory that processes share by handle (cuMem). NCCL prefers
/// that to /dev/shm.
enum class CuMemHost { old_driver, broken, works };
constexpr auto names_of(CuMemHost) { return names("old-driver", "broken", "works"); }

/// What the ranks on one node loaded, were told, and chose.
struct NcclSetup {
  std::string host;        ///< only when the job spans nodes
  std::vector<int> ranks;  ///< those on this node
  std::vector<int> gpus;   ///< of each of them, where known
  std::string version;     ///< "2.28.9"
  std::string library;     ///< its path
  NcclSettings settings;   ///< the user's

  bool started = false;               ///< the communicator was made
  std::string network;                ///< "IB", "Socket", or a plug-in's name
  std::vector<std::string> adapters;  ///< that NCCL found, in the order of its numbers for them
  std::optional<int> channels;        ///< of a collective
  std::vector<NcclRoute> routes;

  std::optional<bool> nvls_offered;  ///< the driver says that the switches can multicast
  std::string nvls_error;            ///< why NVLS could not be set up
  bool retried_without_nvls = false;

  // With either of these, the routes are gpuvet's doing and say nothing of the GPUs' wiring.
  bool by_sockets = false;  ///< its ranks share a GPU, and so had to pass for separate nodes
  bool by_network = false;  ///< they were made to use this node's adapters

  std::optional<CuMemHost> cumem_host;
  /// What a job on these GPUs would take of /dev/shm. It is set only when that was not free. The
  /// ranks then ran with small buffers, or not at all.
  std::optional<Bytes> shm_needed;
};

/// The ports that its ranks sent through.
std::vector<std::string> adapters_used(const NcclSetup& setup);

/// Whether one of its ranks sends to a rank on another node by this transport.
bool leaves_node_by(const NcclSetup& setup, NcclTransport transport);

/// What turns an algorithm's rate, bytes of the whole array over time, into bus bandwidth.
constexpr double bus_factor(Metric collective, int ranks) {
  if (collective == Metric::sendrecv || collective == Metric::broadcast ||
      collective == Metric::reduce)
    return 1;
  return (collective == Metric::allreduce ? 2.0 : 1.0) * (ranks - 1) / ranks;
}

}  // namespace gpuvet
