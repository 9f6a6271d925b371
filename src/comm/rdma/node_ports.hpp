#pragma once

#include "comm/rdma/messages.hpp"

namespace gpuvet::rdma {

/// Carries out the exercise's orders on the ports of one node. What goes wrong with one port is in
/// that port's reply, and the others go on.
class NodePorts {
 public:
  /// Gives the context on the port's GPU, which must outlive this object.
  using FindGpu = std::function<measure::GpuContext&(const RdmaPort&)>;

  NodePorts(driver::Host& host, OpenPort open_port, FindGpu find_gpu)
      : host_(host), open_port_(std::move(open_port)), find_gpu_(std::move(find_gpu)) {}

  /// Throws driver::CallError and measure::Hang, which are a GPU's and no port's.
  Reply execute(const Order& order);

 private:
  /// A port with its buffer, whose first half is the source and whose second is the target.
  struct Rail {
    RdmaPort asked;
    driver::Owned<cu::Address> on_gpu;
    driver::Owned<int> dma_buf;
    driver::Owned<void*> on_host;
    measure::Region buffer;
    std::unique_ptr<Port> port;  ///< last, so that it lets go of the memory first
  };

  Rail& rail(const Order& order, std::size_t place) {
    return rails_.at(static_cast<std::size_t>(order.rails[place]));
  }
  void open(const Order& order, Reply& reply);
  void take_gpu_memory(Rail& rail);
  void open_one(Rail& rail, PortReply& reply);
  void connect(const Order& order, Reply& reply);
  void transfer(const Order& order, Reply& reply);

  driver::Host& host_;
  OpenPort open_port_;
  FindGpu find_gpu_;
  std::vector<Rail> rails_;
};

}  // namespace gpuvet::rdma
