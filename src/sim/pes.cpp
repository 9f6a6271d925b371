#include "sim/pes.hpp"

#include <fmt/format.h>
#include <csignal>
#include <cstring>

#include "comm/pes/pe/executor.hpp"
#include "model/values/text.hpp"
#include "model/values/usage_error.hpp"
#include "sim/faults.hpp"

namespace gpuvet::sim {
namespace {

using namespace pes;
using pes::Call;

/// As late as NVSHMEM allows: a non-blocking transfer waits for a fence, a quiet or a barrier.
class SimulatedPe final : public Library {
 public:
  using All = std::vector<std::unique_ptr<SimulatedPe>>;

  SimulatedPe(driver::Platform& platform, const Job& job, int pe, const PeFaults& faults,
              const All& all, std::atomic<bool>& abandoned)
      : executor(platform, job.gpu(pe), job.timeout, abandoned, *this),
        pe_(pe),
        number_(job.first_pe + pe),
        gpu_(job.gpu(pe).index),
        faults_(faults),
        all_(all) {}

  Identity init(driver::Context& own, cu::Stream /*stream*/) override {
    if (faults_.slow_start)
      throw PeError({.kind = FailureKind::hang, .message = "no answer in time"});
    for (const auto& other : all_) {
      if (other->gpu_ == gpu_) continue;
      access_.push_back(own.enable_access_to(other->context()));
    }
    scratch_ = own.allocate(word_size);
    return {pe_, static_cast<int>(all_.size())};
  }

  cu::Address allocate(Bytes size) override {
    memory_ = context().allocate(size);
    return memory_.get();
  }
  void release() override { memory_ = {}; }
  void finalize() override { access_.clear(); }

  void transfer(const Call& call) override {
    if (has(faults_.crashes, number_)) throw PeError({.kind = FailureKind::crash, .code = SIGSEGV});
    SimulatedPe& peer = *all_.at(static_cast<std::size_t>(call.peer));
    const bool put = call.way == Way::put;
    const PeMemory to{put ? &peer : this, call.at.start};
    const PeMemory from{put ? this : &peer, call.source};
    if (is_atomic(call.form)) return do_atomics(peer, call);
    if (call.form == Form::to_all) return put_to_all(call);
    if (put && has(faults_.puts_lost, peer.number_)) return;
    switch (call.form) {
      case Form::integer:
        return put ? put_value(to, call.value) : copy(to, from, word_size);
      case Form::flagged:
      case Form::signalled:
        return put_flagged(to, from, call);
      case Form::word_by_word:
        return copy_in_pieces(to, from, call.at.size, word_size);
      case Form::ping:
        copy_in_pieces(to, from, call.at.size, signal_size);
        return copy_in_pieces({this, call.at.start}, to, call.at.size, signal_size);
      default:
        return move_bytes(to, from, call);
    }
  }

  void quiet(Origin /*origin*/) override {
    for (const Pending& each : pending_) copy(each.to, each.from, each.size);
    pending_.clear();
  }
  /// The team holds every PE here until all have come.
  void barrier(Origin origin) override { quiet(origin); }

  void watch(const Call& call) override { witness_shift_ = call.at.start - call.around.start; }
  /// The PE that pings makes the copies back too.
  void echo(const Call& /*call*/) override {}
  int end_watch() override { return 0; }

  Executor executor;

 private:
  struct PeMemory {
    SimulatedPe* pe;
    Bytes offset;
    cu::Address address() const { return pe->memory_.get() + offset.count; }
    cu::Context context() const { return pe->context().handle(); }
    PeMemory after(Bytes more) const { return {pe, offset + more}; }
  };

  struct Pending {
    PeMemory to;
    PeMemory from;
    Bytes size;
  };

  driver::Context& context() { return executor.device().context(); }
  measure::Queue queue() { return main_queue(executor.device()); }

  void copy(PeMemory to, cu::Address from, cu::Context owner, Bytes size) {
    const cu::Table& cuda = context().enter();
    cuda.memcpy_peer_async(to.address(), to.context(), from, owner, size.count, queue().stream)
        .check(gpu_);
  }

  void copy(PeMemory to, PeMemory from, Bytes size) {
    copy(to, from.address(), from.context(), size);
  }

  void copy_in_pieces(PeMemory to, PeMemory from, Bytes size, Bytes piece) {
    for (Bytes done; done < size; done = done + piece)
      copy(to.after(done), from.after(done), std::min(piece, size - done));
  }

  /// A kernel's scope makes no difference to its rate here.
  void move_bytes(PeMemory to, PeMemory from, const Call& call) {
    const Bytes size = call.at.size;
    if (call.piece > Bytes{} && (call.serial || call.origin == Origin::stream)) {
      copy_in_pieces(to, from, size, call.piece);
    } else if (call.form == Form::non_blocking) {
      pending_.push_back({to, from, size});
    } else if (call.verb == Verb::timed && call.origin == Origin::kernel &&
               to.pe->gpu_ != from.pe->gpu_) {
      // A kernel reaches another context on its own GPU only through NVSHMEM's mappings.
      measure::GpuContext* const own = &executor.device();
      measure::copy(queue(), Engine::sm, {own, to.address(), nullptr, size},
                    {own, from.address(), nullptr, size});
    } else {
      copy(to, from, size);
    }
  }

  void put_to_all(const Call& call) {
    const Bytes block = call.at.size / all_.size();
    for (std::size_t peer = 0; peer < all_.size(); ++peer) {
      SimulatedPe* const other = all_[peer].get();
      if (other == this || has(faults_.puts_lost, other->number_)) continue;
      pending_.push_back({{other, call.at.start + block * static_cast<std::uint64_t>(pe_)},
                          {this, call.source + block * peer},
                          block});
    }
  }

  unsigned word_at(Bytes offset) {
    unsigned word = 0;
    std::memcpy(&word, executor.read(memory_.get() + offset.count, word_size).data(), sizeof word);
    return word;
  }

  void set_word(Bytes offset, unsigned word) {
    executor.write(memory_.get() + offset.count, static_cast<int>(word));
    executor.device().wait(executor.device().main());
  }

  /// The PEs run one after another, so one PE's atomics are a single step.
  void do_atomics(SimulatedPe& target, const Call& call) {
    const bool loses = has(faults_.atomics_lost, target.number_);
    const auto count = static_cast<unsigned>(call.count) - (loses ? 1 : 0);
    const unsigned before = target.word_at(call.at.start);
    const unsigned addend = call.form == Form::add ? static_cast<unsigned>(call.value) : 1;
    target.set_word(call.at.start, before + count * addend);
    if (call.form == Form::fetch_add)
      set_word(call.source, word_at(call.source) + before * count + count * (count - 1) / 2);
  }

  void put_value(PeMemory to, int value) {
    executor.write(scratch_.get(), value);
    copy(to, scratch_.get(), context().handle(), word_size);
  }

  void put_flagged(PeMemory to, PeMemory from, const Call& call) {
    const Bytes data = call.at.size - signal_size;
    pending_.push_back({to, from, data});
    const bool early = call.form == Form::flagged ? faults_.fence_ignored
                                                  : has(faults_.signals_early, to.pe->number_);
    if (!early) quiet(call.origin);
    copy(to.after(data), from.after(data), signal_size);
    // The simulated watcher reads the data as soon as its flag lands, which is the worst case.
    copy(to.after(to.pe->witness_shift_), to, call.at.size);
  }

  int pe_;
  int number_;
  int gpu_;
  const PeFaults& faults_;
  const All& all_;
  std::vector<driver::Owned<cu::Context>> access_;
  std::vector<Pending> pending_;
  driver::Owned<cu::Address> scratch_;
  driver::Owned<cu::Address> memory_;
  Bytes witness_shift_;
};

class SimulatedTeam final : public Team {
 public:
  SimulatedTeam(driver::Platform& platform, const Job& job, PeFaults faults)
      : faults_(std::move(faults)), scale_(static_cast<double>(platform.scale)) {
    faults_.slow_start = faults_.slow_start && !job.patient;
    for (int pe = 0; pe < job.size(); ++pe) {
      pes_.push_back(std::make_unique<SimulatedPe>(platform, job, pe, faults_, pes_, abandoned_));
    }
  }

  ~SimulatedTeam() override {
    // Peer access must end while both contexts exist.
    for (const auto& pe : pes_) pe->finalize();
  }

  /// Runs the PEs one after another, from barrier to barrier.
  std::vector<Answers> run(const std::vector<Script>& scripts) override {
    std::vector<Answers> said(scripts.size());
    for (bool more = true; more;) {
      more = false;
      for (std::size_t pe = 0; pe < scripts.size(); ++pe) {
        const auto rest = std::span(scripts[pe]).subspan(said[pe].size());
        const auto barrier = std::find_if(
            rest.begin(), rest.end(), [](const Call& call) { return call.verb == Verb::barrier; });
        const Answers answers =
            perform(pe, {rest.begin(), barrier == rest.end() ? barrier : barrier + 1});
        said[pe].insert(said[pe].end(), answers.begin(), answers.end());
        more = more || said[pe].size() < scripts[pe].size();
      }
    }
    return said;
  }

 private:
  Answers perform(std::size_t pe, std::span<const Call> calls) {
    try {
      Executor& executor = pes_[pe]->executor;
      if (std::ranges::none_of(calls, [](const Call& call) { return is_atomic(call.form); }))
        return executor.perform(calls);
      // Simulated atomics wait for the GPU, which no timed work may do. Their times are modelled.
      Answers answers;
      for (Call call : calls) {
        const bool timed = call.verb == Verb::timed;
        if (timed) call.verb = Verb::transfer;
        Answer& answer = answers.emplace_back(executor.perform({&call, 1}).front());
        if (timed) answer.time = Seconds{call.serial ? 1.8e-6 : 2e-8} * call.count / scale_;
      }
      return answers;
    } catch (PeError& error) {
      error.failure.pes = {static_cast<int>(pe)};
      throw;
    }
  }

  PeFaults faults_;
  double scale_;
  std::atomic<bool> abandoned_ = false;
  SimulatedPe::All pes_;
};

}  // namespace

TeamFactory pe_teams(driver::Platform& platform, PeFaults faults) {
  return [&platform, faults = std::move(faults)](const Job& job) {
    return std::make_unique<SimulatedTeam>(platform, job, faults);
  };
}

PeFaults pe_faults(const Options& simulation) {
  PeFaults faults;
  for (const Fault& fault : parse_faults(simulation.faults)) {
    if (fault.name == "put-lost") faults.puts_lost.push_back(fault.whole("pe"));
    if (fault.name == "atomic-lost") faults.atomics_lost.push_back(fault.whole("pe"));
    if (fault.name == "signal-early") faults.signals_early.push_back(fault.whole("pe"));
    if (fault.name == "pe-crash") faults.crashes.push_back(fault.whole("pe"));
    if (fault.name == "pe-slow-start") faults.slow_start = true;
  }
  return faults;
}

void validate_pes(const Options& simulation, int count) {
  for (const Fault& fault : parse_faults(simulation.faults)) {
    if (!fault.values.contains("pe") || fault.whole("pe") < count) continue;
    throw UsageError(
        printable(fmt::format("fault '{}': there is no PE {}; this run has {}", fault.spec,
                              fault.whole("pe"), counted(static_cast<std::size_t>(count), "PE"))));
  }
}

}  // namespace gpuvet::sim
