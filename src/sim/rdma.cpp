#include "sim/rdma.hpp"

#include <csignal>
#include <cstring>
#include <mutex>
#include <random>

#include "comm/rdma/helper.hpp"
#include "measure/copy.hpp"
#include "model/rdma.hpp"
#include "model/topology.hpp"
#include "model/values/text.hpp"
#include "sim/hardware.hpp"

namespace gpuvet::sim {
namespace {

struct RdmaPacket {
  enum class Kind : std::uint32_t { write, read, answer };
  Kind kind = Kind::write;
  std::uint32_t to = 0;  ///< the adapter's number
  std::uint64_t status = 0;
  Bytes offset;
  Bytes size;
  Rate rate;  ///< of its sender's cable
};

class SimulatedPort;

/// The adapters of one node, and the cable that their packets share.
struct RdmaNode {
  RdmaNode(const Options& simulation, std::optional<NetworkLink> to_other_node)
      : hardware(build_hardware(simulation)),
        link(std::move(to_other_node)),
        noise(simulation.seed + static_cast<std::uint64_t>(link ? link->round + 1 : 0)) {}

  /// Hands the packets that have come to their ports.
  void deliver();

  Hardware hardware;
  std::optional<NetworkLink> link;
  std::minstd_rand noise;
  std::mutex opening;
  std::map<std::uint32_t, SimulatedPort*> ports;
};

class SimulatedPort final : public rdma::Port {
 public:
  SimulatedPort(std::shared_ptr<RdmaNode> node, const std::string& name)
      : node_(std::move(node)), nic_(parse_number<int>(split(name, '_').back()).value_or(0)) {
    if (suffers(NicFault::no_device_node))
      throw rdma::CannotSetUp("libibverbs does not list it; give the container /dev/infiniband");
    const std::scoped_lock lock(node_->opening);
    node_->ports[number()] = this;
  }
  SimulatedPort(const SimulatedPort&) = delete;
  SimulatedPort& operator=(const SimulatedPort&) = delete;
  ~SimulatedPort() override { node_->ports.erase(number()); }

  int register_memory(const measure::Region& buffer, int dma_buf) override {
    if (!buffer.on_host() && (hardware().network.no_gpu_direct || dma_buf == no_dma_buf))
      return EFAULT;
    buffer_ = buffer;
    return 0;
  }

  rdma::Endpoint endpoint() const override { return {.queue_pair = number()}; }
  void connect(const rdma::Endpoint& far) override { far_ = far.queue_pair; }

  void post(const rdma::WorkRequest& request) override {
    const std::optional<int> freezes_in = hardware().network.freezes_in;
    if (node_->link && freezes_in && node_->link->round >= freezes_in) raise(SIGSTOP);
    request_ = request;
    const bool writes = request.direction == Direction::push;
    emit({.kind = writes ? RdmaPacket::Kind::write : RdmaPacket::Kind::read,
          .offset = request.remote,
          .size = request.size},
         writes ? load(request.local, request.size) : "");
  }

  std::optional<rdma::WorkCompletion> poll() override {
    node_->deliver();
    return std::exchange(completion_, std::nullopt);
  }

  Seconds now() const override { return clock_; }

  void receive(const RdmaPacket& packet, std::string data) {
    // An adapter damages the data that it puts into memory, and a cable whatever crosses it.
    if (data.size() > 8 &&
        (suffers(NicFault::corrupts) || (node_->link && hardware().network.corrupts)))
      data[data.size() / 2] ^= 0x10;
    if (packet.kind == RdmaPacket::Kind::answer) return complete(packet, data);
    if (packet.kind == RdmaPacket::Kind::write) store(packet.offset, data);
    emit({.kind = RdmaPacket::Kind::answer, .status = packet.status},
         packet.kind == RdmaPacket::Kind::read ? load(packet.offset, packet.size) : "");
  }

 private:
  const Hardware& hardware() const { return node_->hardware; }
  std::uint32_t number() const { return static_cast<std::uint32_t>(nic_); }
  bool suffers(NicFault fault) const { return hardware().nic_faults.contains({nic_, fault}); }

  Rate rate() const {
    const Blueprint& plan = hardware().plan;
    const double on_its_own = suffers(NicFault::slow) ? 0.5 : 1;
    const double share =
        node_->link ? hardware().network_rate(nic_) / plan.host.network_gbps : on_its_own;
    const Rate rate{plan.nics.gbps / 8.0 * rdma_payload_share * share};
    if (buffer_.on_host()) return rate;
    const Card& card = hardware().card(nic_);
    const auto pace = hardware().gpu_direct_pace.find(nic_);
    return std::min(rate, nominal_rate(card.link) * 0.85) *
           (pace == hardware().gpu_direct_pace.end() ? 1 : pace->second);
  }

  void emit(RdmaPacket packet, const std::string& data) {
    constexpr std::uint32_t local_protection_error = 4;
    constexpr std::uint32_t retries_exceeded = 12;
    packet.to = far_;
    packet.rate = rate();
    if (suffers(NicFault::blocked_from_gpu) && !buffer_.on_host())
      packet.status = local_protection_error;
    if (!node_->link) return receive(packet, data);
    if (hardware().network.down || suffers(NicFault::dead_cable)) packet.status = retries_exceeded;
    node_->link->send(std::string(reinterpret_cast<const char*>(&packet), sizeof packet) + data);
  }

  void complete(const RdmaPacket& answer, const std::string& data) {
    if (!data.empty()) store(request_.local, data);
    // The buffers of a simulated machine are scaled down, so only a small message has a round trip.
    const Seconds latency{request_.size.count > 8 ? 0 : node_->link ? 4e-6 : 2e-6};
    clock_ += (request_.size / std::min(rate(), answer.rate) + latency) *
              std::uniform_real_distribution(1.0, 1.02)(node_->noise);
    completion_ = {static_cast<int>(answer.status)};
  }

  std::string load(Bytes offset, Bytes size) const {
    std::string data(size.count, '\0');
    const measure::Region source = buffer_.slice(offset, size);
    std::memcpy(data.data(), source.on_host() ? source.host : staged(source, false).host,
                size.count);
    return data;
  }

  void store(Bytes offset, const std::string& data) const {
    const measure::Region target = buffer_.slice(offset, {data.size()});
    std::memcpy(target.on_host() ? target.host : staging_for(target).host, data.data(),
                data.size());
    if (!target.on_host()) staged(target, true);
  }

  static measure::Region staging_for(const measure::Region& region) {
    return region.owner->regions(measure::Place::host, 1, region.size, region.size).front();
  }

  /// Copies GPU memory to or from its staging buffer, and returns that.
  static measure::Region staged(const measure::Region& region, bool to_gpu) {
    const measure::Region staging = staging_for(region);
    copy(main_queue(*region.owner), Engine::copy, to_gpu ? region : staging,
         to_gpu ? staging : region);
    region.owner->wait(region.owner->main());
    return staging;
  }

  std::shared_ptr<RdmaNode> node_;
  int nic_;
  measure::Region buffer_;
  std::uint32_t far_ = 0;
  rdma::WorkRequest request_;
  std::optional<rdma::WorkCompletion> completion_;
  Seconds clock_{};
};

void RdmaNode::deliver() {
  while (const std::optional<std::string> bytes = link ? link->receive() : std::nullopt) {
    RdmaPacket packet;
    std::memcpy(static_cast<void*>(&packet), bytes->data(), sizeof packet);
    ports.at(packet.to)->receive(packet, bytes->substr(sizeof packet));
  }
}

rdma::OpenPort ports_of(const std::shared_ptr<RdmaNode>& node) {
  return [node](const std::string& name) { return std::make_unique<SimulatedPort>(node, name); };
}

class SimulatedRdmaHelper final : public process::Helper {
 public:
  SimulatedRdmaHelper(const Options& simulation, NetworkLink link)
      : platform_(simulated_platform(simulation)),
        node_(std::make_shared<RdmaNode>(simulation, std::move(link))),
        service_(platform_, ports_of(node_)) {}

  void send(const std::string& request) override { asked_ = request; }

  std::optional<std::string> poll() override {
    node_->deliver();
    if (asked_.empty()) return std::nullopt;
    return process::reply_to(std::exchange(asked_, {}), std::ref(service_));
  }

 private:
  driver::Platform platform_;
  std::shared_ptr<RdmaNode> node_;
  rdma::Service service_;
  std::string asked_;
};

}  // namespace

rdma::OpenPort loopback_ports(const Options& simulation) {
  return ports_of(std::make_shared<RdmaNode>(simulation, std::nullopt));
}

std::unique_ptr<process::Helper> rdma_helper(const Options& simulation, NetworkLink link) {
  return std::make_unique<SimulatedRdmaHelper>(simulation, std::move(link));
}

}  // namespace gpuvet::sim
