#pragma once

#include "measure/gpu_context.hpp"
#include "model/observations.hpp"

namespace gpuvet::rdma {

/// What one end of a connection must know of the other.
struct Endpoint {
  std::uint32_t queue_pair = 0;
  std::uint32_t lid = 0;
  std::vector<std::uint8_t> gid;
  int mtu = 0;               ///< as verbs number it
  std::uint64_t memory = 0;  ///< the address of its buffer
  std::uint32_t key = 0;
};

/// One RDMA write (push) or read (pull), between offsets in the two ends' buffers.
struct WorkRequest {
  Direction direction = Direction::push;
  Bytes local;
  Bytes remote;
  Bytes size;
};

struct WorkCompletion {
  int status = 0;  ///< an ibv_wc_status, where 0 is success
  std::uint32_t vendor_error = 0;
};

/// The port cannot be set up, which says nothing against it. The message gives the cure.
struct CannotSetUp : std::runtime_error {
  using std::runtime_error::runtime_error;
};

constexpr std::string_view locked_memory_cure =
    "raise the limit on locked memory, with `ulimit -l unlimited` or Docker's --ulimit memlock=-1";

/// The other end does not answer while the connection is being made.
struct Unreachable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// An open port with one reliable connection and one registered buffer, on libibverbs or on the
/// simulator. `post` and `poll` never wait.
///
///   const auto port = open_port("mlx5_0");
///   if (port->register_memory(buffer, no_dma_buf) != 0) ...
///   port->connect(port->endpoint());  // to itself
///   port->post({Direction::push, source, target, size});
///   while (!port->poll()) ...
class Port {
 public:
  static constexpr int no_dma_buf = -1;

  Port() = default;
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  virtual ~Port() = default;

  /// Returns 0, or the errno. GPU memory without a dma-buf needs a peermem module.
  virtual int register_memory(const measure::Region& buffer, int dma_buf) = 0;
  virtual Endpoint endpoint() const = 0;
  /// Throws CannotSetUp or Unreachable.
  virtual void connect(const Endpoint& far) = 0;

  /// One request at a time.
  virtual void post(const WorkRequest& request) = 0;
  virtual std::optional<WorkCompletion> poll() = 0;
  /// The clock that its transfers are timed by.
  virtual Seconds now() const = 0;
};

/// Throws CannotSetUp. Several threads may call it at once.
using OpenPort = std::function<std::unique_ptr<Port>(const std::string& name)>;

}  // namespace gpuvet::rdma
