#include "sim/network.hpp"

#include <csignal>
#include <cstring>
#include <random>

#include "comm/pes/messages.hpp"
#include "comm/pes/pe/executor.hpp"
#include "sim/hardware.hpp"

namespace gpuvet::sim {
namespace {

using pes::Call;
using pes::Form;
using pes::Origin;

constexpr Seconds round_trip{5e-6};

struct Adapter {
  Rate rate;
  bool corrupts = false;
  bool down = false;
  bool freezes = false;  ///< the whole rank, at its first transfer
};

struct Packet {
  enum class Kind : std::uint64_t { put, flag, get, reply, barrier };
  Kind kind = Kind::put;
  pes::Span at;  ///< for a flag, the whole slot that it ends
  Rate rate;     ///< of its sender's adapter
};

template <class Value>
std::string bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// As lax as NVSHMEM over a network: a put leaves only at a fence, a quiet or a barrier.
class NetworkPe final : public process::Helper, public pes::Library {
 public:
  NetworkPe(const Options& machine, Adapter adapter, const pes::Job& job, int pe, NetworkLink link)
      : platform_(simulated_platform(machine)),
        adapter_(adapter),
        far_rate_(adapter.rate),
        pe_(pe),
        timeout_(job.timeout),
        link_(std::move(link)),
        noise_(machine.seed + static_cast<std::uint64_t>(link_.round)),
        executor_(platform_, job.gpu(pe), job.timeout, abandoned_, *this) {}

  void send(const std::string& request) override { asked_ = request; }

  std::optional<std::string> poll() override {
    try {
      while (serve()) {
      }
    } catch (const pes::PeError& error) {
      return process::failure_reply(error.failure);
    }
    if (asked_.empty()) return std::nullopt;
    return process::reply_to(
        std::exchange(asked_, {}),
        pes::service_of({[&](Bytes) { return pe_ == 0 ? link_.name : ""; },
                         [&](const std::string& id) { id_ = id; },
                         [&](const pes::Script& script) { return perform(script); }}));
  }

 private:
  pes::Answers perform(const pes::Script& script) {
    pes::Answers answers;
    for (Call call : script) {
      const bool timed = call.verb == pes::Verb::timed;
      if (timed) call.verb = pes::Verb::transfer;
      answers.push_back(executor_.perform({&call, 1}).front());
      if (!timed) continue;
      if (call.to_the_end) quiet(call.origin);
      answers.back().time = time_of(call);
    }
    return answers;
  }

  Seconds time_of(const Call& call) {
    const double words = call.form == Form::word_by_word || call.serial
                             ? call.at.size.real() / pes::word_size.real()
                             : 1;
    const Seconds time =
        call.at.size / std::min(adapter_.rate, far_rate_) + round_trip * words / platform_.scale;
    return time * std::uniform_real_distribution(1.0, 1.02)(noise_);
  }

  [[noreturn]] static void refuse(const std::string& message) {
    throw pes::PeError({.kind = FailureKind::message, .message = message});
  }

  pes::Identity init(driver::Context& /*context*/, cu::Stream /*stream*/) override {
    if (id_ != link_.name) refuse("the unique ID is not PE 0's");
    if (adapter_.down) refuse("the simulated port is down");
    return {pe_, 2};
  }

  cu::Address allocate(Bytes size) override {
    memory_ = executor_.device().context().allocate(size);
    return memory_.get();
  }
  void release() override { memory_ = {}; }
  void finalize() override {}

  void transfer(const Call& call) override {
    if (adapter_.freezes) raise(SIGSTOP);
    if (call.origin == Origin::host ||
        (call.form == Form::integer && call.origin != Origin::kernel))
      refuse("not implemented for a remote PE");
    if (call.form == Form::non_blocking || (call.way == pes::Way::put && !has_signal(call.form))) {
      pending_.push_back(call);
    } else {
      complete(call);
    }
    if (call.form == Form::word_by_word) quiet(call.origin);
  }

  void quiet(Origin origin) override {
    if (origin == Origin::host) return;  // it covers only calls from the host
    for (const Call& call : std::exchange(pending_, {})) complete(call);
  }

  void barrier(Origin origin) override {
    quiet(origin);
    emit({Packet::Kind::barrier}, {});
    wait_for([&] { return barriers_ > 0; });
    --barriers_;
  }

  void watch(const Call& call) override { witness_shift_ = call.at.start - call.around.start; }
  void echo(const Call& /*call*/) override { refuse("not implemented for a remote PE"); }
  int end_watch() override { return 0; }

  void complete(const Call& call) {
    const bool integer = call.form == Form::integer;
    const Bytes size = integer ? pes::word_size : call.at.size;
    if (call.way == pes::Way::get)
      return store(call.at.start, ask({Packet::Kind::get, {call.source, size}}, {}));
    const std::string data = integer ? bytes_of(call.value) : load({call.source, size});
    if (call.peer == pe_) return store(call.at.start, data);
    ask({has_signal(call.form) ? Packet::Kind::flag : Packet::Kind::put, {call.at.start, size}},
        data);
  }

  std::string ask(Packet packet, const std::string& data) {
    emit(packet, data);
    wait_for([&] { return reply_.has_value(); });
    return *std::exchange(reply_, std::nullopt);
  }

  void wait_for(const std::function<bool()>& met) {
    const auto served = [&] {
      while (!met() && serve()) {
      }
      return met();
    };
    if (!poll_until(served, after(timeout_))) {
      throw pes::PeError({.kind = FailureKind::hang, .message = "the other node does not answer"});
    }
  }

  void emit(Packet packet, std::string data) {
    packet.rate = adapter_.rate;
    if (adapter_.corrupts && data.size() > pes::word_size.count) data[data.size() / 2] ^= 0x10;
    link_.send(bytes_of(packet) + data);
  }

  /// Whether a packet had come.
  bool serve() {
    const std::optional<std::string> bytes = link_.receive();
    if (!bytes) return false;
    Packet packet;
    std::memcpy(static_cast<void*>(&packet), bytes->data(), sizeof packet);
    const std::string data = bytes->substr(sizeof packet);
    far_rate_ = packet.rate;
    if (packet.kind == Packet::Kind::barrier) {
      ++barriers_;
    } else if (packet.kind == Packet::Kind::reply) {
      reply_ = data;
    } else if (packet.kind == Packet::Kind::get) {
      emit({Packet::Kind::reply}, load(packet.at));
    } else {
      store(packet.at.start, data);
      if (packet.kind == Packet::Kind::flag) store(packet.at.start + witness_shift_, data);
      emit({Packet::Kind::reply}, {});
    }
    return true;
  }

  std::string load(pes::Span span) {
    const auto bytes = executor_.read(memory_.get() + span.start.count, span.size);
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

  void store(Bytes start, const std::string& data) {
    measure::GpuContext& device = executor_.device();
    const Bytes size{data.size()};
    const measure::Region staging = device.regions(measure::Place::host, 1, size, size).front();
    std::memcpy(staging.host, data.data(), data.size());
    copy(main_queue(device), Engine::copy, {&device, memory_.get() + start.count, nullptr, size},
         staging);
    device.wait(device.main());
  }

  driver::Platform platform_;
  Adapter adapter_;
  Rate far_rate_;
  int pe_;
  Seconds timeout_;
  NetworkLink link_;
  std::minstd_rand noise_;
  std::atomic<bool> abandoned_ = false;
  pes::Executor executor_;
  driver::Owned<cu::Address> memory_;

  std::string asked_;
  std::string id_;
  std::vector<Call> pending_;
  std::optional<std::string> reply_;
  int barriers_ = 0;  ///< that the other PE has come to, and this one has not passed
  Bytes witness_shift_;
};

}  // namespace

NetworkPeFactory network_pes(const Options& simulation) {
  Hardware hardware = build_hardware(simulation);
  if (hardware.plan.host.network_gbps == Rate{})
    throw pes::Unavailable(
        "NVSHMEM has no network transport: the simulated machine has no adapter");
  return
      [simulation, hardware = std::move(hardware)](const pes::Job& job, int pe, NetworkLink link) {
        const NetworkFaults& faults = hardware.network;
        const int gpu = hardware.gpu_with(job.gpu(pe).uuid);
        const Adapter adapter{
            hardware.network_rate(gpu) * (faults.storage_ports.contains(gpu) ? 0.5 : 1),
            faults.corrupts, faults.down, faults.freezes_in && link.round >= faults.freezes_in};
        return std::make_unique<NetworkPe>(simulation, adapter, job, pe, std::move(link));
      };
}

}  // namespace gpuvet::sim
