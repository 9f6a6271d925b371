#pragma once

// Between nodes, one helper process on each node holds all its ports.

#include "comm/rdma/node_ports.hpp"
#include "process/helper.hpp"

namespace gpuvet::rdma {

constexpr std::string_view helper_argument = "--rdma-helper";

/// A node's ports, with contexts of their own that are made when a port first needs one.
class Service {
 public:
  /// `platform` must outlive it.
  Service(driver::Platform& platform, OpenPort open_port);

  /// Takes an order and gives its reply, as lines of JSON. Throws process::HelperError.
  std::string operator()(std::string_view order);

 private:
  struct OwnGpu {
    Gpu facts;
    std::optional<measure::GpuContext> context;
  };
  measure::GpuContext& context_for(const RdmaPort& port);

  driver::Platform& platform_;
  std::atomic<bool> abandoned_ = false;
  Seconds timeout_{};
  std::map<std::string, OwnGpu> gpus_;  ///< by UUID
  NodePorts ports_;
};

/// The life of the helper process.
void serve_as_helper(driver::Platform platform);

/// Keeps this node's helper from one round to the next, since making its contexts takes far longer
/// than a round does. Each `borrow` starts another only if the last one went wrong.
class KeptHelper {
 public:
  std::unique_ptr<process::Helper> borrow();
  void stop() { helper_.reset(); }

 private:
  class Borrowed;
  std::unique_ptr<process::Helper> helper_;
  bool idle_ = false;  ///< it has answered its last request, and not with a failure
};

}  // namespace gpuvet::rdma
