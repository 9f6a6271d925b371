#include "sim/nccl/ranks.hpp"

#include <fmt/format.h>

#include <csignal>
#include <cstring>
#include <random>

#include "comm/nccl/rank/rank.hpp"
#include "comm/nccl/settings.hpp"
#include "measure/copy.hpp"
#include "sim/nccl/choices.hpp"
#include "sim/nccl/inputs.hpp"

namespace gpuvet::sim {
namespace {

constexpr std::string_view simulated_id = "simulated";

/// What the ranks of one node share.
struct NcclNode {
  NcclNode(const Options& simulation, driver::Platform on, nccl::Job of,
           std::optional<NetworkLink> link)
      : platform(std::move(on)),
        hardware(build_hardware(simulation)),
        job(std::move(of)),
        round(link ? link->round : 0),
        inputs(job.size(), std::move(link)),
        noise(simulation.seed + static_cast<std::uint64_t>(round)) {}

  driver::Platform platform;
  Hardware hardware;
  nccl::Job job;
  int round;
  bool first_start = false;  ///< of this process
  RankInputs inputs;
  std::minstd_rand noise;
  std::map<int, measure::Region> buffers;  ///< of each rank; its output is the second half
};

class SimulatedRank final : public process::Helper, public nccl::Library {
 public:
  explicit SimulatedRank(std::shared_ptr<NcclNode> node)
      : node_(std::move(node)), orders_(node_->platform, *this) {}

  void send(const std::string& request) override { asked_ = request; }
  bool replies_at_once() const override { return true; }

  std::optional<std::string> poll() override {
    if (asked_.empty()) return std::nullopt;
    const nccl::Order order = nccl::decode_order(std::exchange(asked_, {}));
    if (order.verb == nccl::Verb::launch && has_fault(GpuFault::nccl_hang)) return std::nullopt;
    if (order.verb == nccl::Verb::join && hangs_at_start()) return std::nullopt;
    return process::reply_to({}, [&](std::string_view) { return encode(orders_.execute(order)); });
  }

 private:
  bool has_fault(GpuFault fault) const {
    return node_->hardware.card(choices_->gpu()).has_fault(fault);
  }

  const LibraryFaults& faults() const { return node_->hardware.libraries; }

  bool hangs_at_start() const {
    return (faults().nccl_slow_start && node_->first_start) ||
           (faults().nvls_hangs && choices_->tries_nvls());
  }

  [[noreturn]] static void refuse(const std::string& message) {
    throw process::HelperError({.kind = FailureKind::message, .code = 1, .message = message});
  }

  NcclSettings user_settings() const {
    return nccl::user_settings(process::current_environment(), *node_->platform.host);
  }

  NcclSetup load() override {
    return {.version = faults().nccl_cumem_crash ? "2.26.2" : "simulated",
            .settings = user_settings()};
  }

  CuMemHost try_cumem_host(measure::GpuContext& /*device*/) override {
    return faults().shm_small || faults().nccl_cumem_crash ? CuMemHost::broken : CuMemHost::works;
  }

  void configure(int rank, const NcclSettings& own) override {
    rank_ = rank;
    if (settings_.empty()) settings_ = user_settings();
    for (const auto& [name, value] : own) settings_[name] = value;
    choices_.emplace(node_->hardware, node_->job, rank, settings_);
  }

  /// NCCL takes its buffers in host memory when a collective first needs them.
  void take_host_buffers(Metric metric) const {
    const Bytes size = choices_->host_buffers(metric);
    if (size > Bytes{} && faults().nccl_cumem_crash &&
        !choices_->is_set("NCCL_CUMEM_HOST_ENABLE", "0"))
      throw process::HelperError({.kind = FailureKind::crash, .code = SIGSEGV});
    // A rank that sends over a network also has a pool there for its proxy thread.
    if (faults().shm_small && (size > node_->hardware.shm_free() || choices_->uses_network()))
      refuse("Error: failed to extend /dev/shm/nccl-a1b2c3, error: No space left on device (28)");
  }

  std::string unique_id() override { return std::string(simulated_id); }

  void init(measure::GpuContext& device, const std::string& id, int /*ranks*/) override {
    device_ = &device;
    if (id != simulated_id) refuse("the unique ID is not rank 0's");
    if (choices_->uses_network() &&
        (node_->hardware.network.down ||
         node_->hardware.nic_faults.contains({choices_->gpu(), NicFault::down})))
      refuse("the simulated port is down");
    if (choices_->tries_nvls() && faults().nvls_refused)
      refuse("Failed to bind NVLink SHARP (NVLS) Multicast memory: CUDA error 401");
    node_->buffers[rank_] = device.held(measure::Place::gpu);
    log_ += choices_->start_log();
  }

  void launch(const nccl::Collective& collective) override {
    collective_ = collective;
    const NetworkFaults& network = node_->hardware.network;
    const bool remote = choices_->uses_network() && !nccl::shares_gpus(node_->job.mode.reach);
    take_host_buffers(collective.metric);
    if (remote && network.freezes_in && node_->round >= network.freezes_in) raise(SIGSTOP);
    if (turn_++ == 0) log_ += choices_->connection_log();
    if (collective.metric != Metric::alltoall) {
      log_ += fmt::format("NCCL INFO {} Bytes -> Algo {} proto SIMPLE\n", collective.size.count,
                          choices_->algorithm(collective.metric));
    }
    send_to_neighbour();
    const measure::Region staging = stage(collective.size);
    copy(main_queue(*device_), Engine::copy, staging, region_at(collective.send, collective.size));
    device_->wait(device_->main());
    RankInput input{std::vector<kernels::Word>(staging.words()),
                    choices_->bus_bandwidth(collective.metric)};
    std::memcpy(input.words.data(), staging.host, staging.size.count);
    node_->inputs.post(turn_, rank_, std::move(input), remote && network.corrupts);
  }

  /// So that the wires' counters show which way NCCL goes. The neighbour's result replaces it.
  void send_to_neighbour() {
    const auto neighbour = choices_->neighbour();
    if (!neighbour || turn_ > 1) return;
    const measure::Region& far = node_->buffers.at(neighbour->first);
    const auto there = neighbour->second ? device_->context().enable_access_to(far.owner->context())
                                         : driver::Owned<cu::Context>();
    const auto back = neighbour->second ? far.owner->context().enable_access_to(device_->context())
                                        : driver::Owned<cu::Context>();
    copy(main_queue(*device_), Engine::copy,
         far.slice(far.size - collective_.size, collective_.size),
         region_at(collective_.send, collective_.size));
    device_->wait(device_->main());
  }

  Seconds finish() override {
    const auto* inputs = node_->inputs.gather(turn_, node_->job.timeout);
    if (inputs == nullptr)
      throw process::HelperError({.kind = FailureKind::hang, .message = "a rank does not answer"});
    std::vector<kernels::Word> result = result_of(collective_.metric, *inputs, rank_);
    if (has_fault(GpuFault::nccl_wrong)) result.at(result.size() / 2) ^= 1U << 22U;
    const measure::Region staging = stage({std::span(result).size_bytes()});
    std::memcpy(staging.host, result.data(), staging.size.count);
    copy(main_queue(*device_), Engine::copy, region_at(collective_.receive, staging.size), staging);
    return time_of(*inputs) * collective_.iterations *
           std::uniform_real_distribution(1.0, 1.005)(node_->noise);
  }

  Seconds time_of(const std::map<int, RankInput>& inputs) const {
    const int ranks = node_->job.size();
    const Seconds latency{(choices_->uses_network() ? 6e-6 : 2e-6) * ranks + 5e-6};
    if (is_latency(collective_.metric)) return latency;
    Rate slowest{1e9};
    for (const auto& [rank, input] : inputs) slowest = std::min(slowest, input.bus_bandwidth);
    return collective_.size / slowest * bus_factor(collective_.metric, ranks) +
           (latency + Seconds{90e-6}) / static_cast<double>(node_->platform.scale);
  }

  std::string take_log() override { return std::exchange(log_, {}); }

  measure::Region region_at(cu::Address address, Bytes size) {
    return {device_, address, nullptr, size};
  }
  measure::Region stage(Bytes size) {
    return device_->regions(measure::Place::host, 1, size, size).front();
  }

  std::shared_ptr<NcclNode> node_;
  nccl::Rank orders_;
  NcclSettings settings_;
  std::optional<NcclChoices> choices_;
  measure::GpuContext* device_ = nullptr;
  int rank_ = 0;
  int turn_ = 0;
  nccl::Collective collective_;
  std::string asked_;
  std::string log_;
};

nccl::Ranks ranks_on(const std::shared_ptr<NcclNode>& node, std::size_t count, bool& first_start) {
  node->first_start = std::exchange(first_start, false);
  nccl::Ranks ranks;
  while (ranks.size() < count) ranks.push_back(std::make_unique<SimulatedRank>(node));
  return ranks;
}

}  // namespace

nccl::RankStarter nccl_ranks(const Options& simulation, driver::Platform& platform) {
  return [simulation, &platform, first_start = true](const nccl::Job& job,
                                                     const std::vector<int>& ranks) mutable {
    return ranks_on(std::make_shared<NcclNode>(simulation, platform, job, std::nullopt),
                    ranks.size(), first_start);
  };
}

NetworkRankStarter network_ranks(const Options& simulation) {
  return [simulation, first_start = true](const nccl::Job& job, std::size_t count,
                                          const NetworkLink& link) mutable {
    return ranks_on(
        std::make_shared<NcclNode>(simulation, simulated_platform(simulation), job, link), count,
        first_start);
  };
}

}  // namespace gpuvet::sim
