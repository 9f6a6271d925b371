// gpuvet, with something done to it between the checks and the driver, real or simulated.
// GPUVET_SABOTAGE says what. It shows that each check can fail.

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>
#include <thread>

#include "cli/program.hpp"
#include "kernels/module.hpp"
#include "pes/meddled_team.hpp"

namespace gpuvet::test {
namespace {

/// Where the planted faults lie in the first swept region. The tests expect them there.
constexpr cu::Address planted_offset = 4096;
constexpr std::size_t block_bytes = 1024;
constexpr std::chrono::seconds delay{3};

class Saboteur {
 public:
  Saboteur(std::string kind, cu::Table& cuda) : kind_(std::move(kind)), honest_(cuda) {
    const auto succeed = [](auto...) { return 0; };
    if (kind_ == "no-peer-enable") {
      cuda.ctx_enable_peer_access.function = succeed;
      cuda.ctx_disable_peer_access.function = succeed;
    }
    if (kind_ == "no-stream-wait") cuda.stream_wait_event.function = succeed;
    if (kind_ == "no-free") cuda.ctx_destroy.function = succeed;
    if (kind_ == "slow-start") {
      cuda.init.function = [this](unsigned flags) {
        std::call_once(started_, [] { std::this_thread::sleep_for(delay); });
        return honest_.init(flags).code;
      };
    }
    if (kind_ == "slow-context") {
      cuda.ctx_create.function = [this](auto... arguments) {
        if (first_time()) std::this_thread::sleep_for(delay);
        return honest_.ctx_create(arguments...).code;
      };
    }
    if (kind_ == "nccl-killed" || kind_ == "nccl-stopped") {
      // In the middle of its second collective.
      cuda.event_record.function = [this](auto... arguments) {
        if (is_nccl_rank_1() && ++planted_ == 3)
          std::raise(kind_ == "nccl-killed" ? SIGKILL : SIGSTOP);
        return honest_.event_record(arguments...).code;
      };
    }
    if (kind_ == "slow-exit") std::atexit([] { std::this_thread::sleep_for(delay); });
    if (kind_ == "no-image") {
      cuda.module_load_data.function = [](auto...) { return cu::error::no_binary_for_gpu; };
    }
    if (kind_ == "short-upload") {
      cuda.memcpy_h_to_d_async.function = [this](auto to, auto from, auto size, auto stream) {
        return honest_.memcpy_h_to_d_async(to, from, size - 4, stream).code;
      };
    }
    cuda.module_get_function.function = [this](cu::Function* found, auto module, const char* name) {
      const int code = honest_.module_get_function(found, module, name).code;
      const std::lock_guard lock(naming_);
      names_[*found] = name;
      return code;
    };
    cuda.launch_kernel.function = [this](cu::Function function, unsigned gx, unsigned gy,
                                         unsigned gz, unsigned bx, unsigned by, unsigned bz,
                                         unsigned shared, cu::Stream stream, void** args,
                                         void** extra) {
      const std::lock_guard lock(naming_);
      if (!meddle(names_[function], *args, stream, gx)) return 0;
      return honest_.launch_kernel(function, gx, gy, gz, bx, by, bz, shared, stream, args, extra)
          .code;
    };
  }

 private:
  /// Returns whether the kernel is to run.
  bool meddle(std::string_view kernel, void* args, cu::Stream stream, unsigned& blocks) {
    if (kernel == kernels::VerifyArgs::kernel) {
      plant(*static_cast<kernels::VerifyArgs*>(args), stream);
      verified_ = true;
      return kind_ != "no-verify";
    }
    if (kernel == kernels::VerifyAddendsArgs::kernel) {
      const auto& verify = *static_cast<kernels::VerifyAddendsArgs*>(args);
      if (kind_ == "nccl-wrong" && is_nccl_rank_1() && planted_++ == 0) {
        const kernels::Word right = kernels::addends_word(verify.addends, planted_offset / 4);
        honest_
            .memset_d8_async(verify.from + planted_offset, static_cast<unsigned char>(right ^ 1U),
                             1, stream)
            .check(0);
      }
      return kind_ != "no-verify-sums";
    }
    if (kernel == kernels::CopyArgs::kernel) {
      // The target keeps the data of the warm-up, the first copy that was checked.
      return kind_ != "stale" || !verified_;
    }
    if (kernel == kernels::AddArgs::kernel) {
      auto& add = *static_cast<kernels::AddArgs*>(args);
      if (kind_ == "illegal-address") add.sum = 0x1000;
      if (kind_ == "throws") throw 0;  // NOLINT(*-throw-by-value-*): nothing must catch it
      if (kind_ == "killed" && first_time()) std::raise(SIGKILL);
    }
    if (kernel == kernels::InvertArgs::kernel && kind_ == "flipped-between-marches") {
      const auto& invert = *static_cast<kernels::InvertArgs*>(args);
      if (invert.back != 0 && invert.pattern.first == 0 &&
          invert.pattern.fill == kernels::Fill::solid) {
        const auto byte = static_cast<unsigned char>(~invert.pattern.seed ^ 0x10U);
        honest_.memset_d8_async(invert.at + planted_offset, byte, 1, stream).check(0);
      }
    }
    if (kernel == kernels::ComputeArgs::kernel) {
      plant(*static_cast<kernels::ComputeArgs*>(args));
      return kind_ != "no-compute";
    }
    if (kernel == kernels::GateArgs::kernel && kind_ == "hang") {
      auto& gate = *static_cast<kernels::GateArgs*>(args);
      gate.ticket = ~0U;
      gate.timeout_ns = 3'000'000'000;
    }
    if (kernel == kernels::ThreadIdsArgs::kernel && kind_ == "lost-block" && blocks > 1) --blocks;
    if (kernel == kernels::VisitArgs::kernel && kind_ == "idle-sms") blocks = 1;
    return true;
  }

  /// Damages the sweep's memory between its writing and its reading.
  void plant(const kernels::VerifyArgs& verify, cu::Stream stream) {
    if (verify.pattern.fill != kernels::Fill::inverse || verify.pattern.first != 0) return;
    const cu::Address place = verify.from + planted_offset;
    if (kind_ == "flipped-bit") {
      const kernels::Word right =
          kernels::pattern_word<kernels::Fill::inverse>(planted_offset / 4, 0, verify.pattern.seed);
      honest_.memset_d8_async(place, static_cast<unsigned char>(right ^ 0x10U), 1, stream).check(0);
    }
    if (kind_ == "shifted-block") {
      honest_.memcpy_d_to_d_async(place, place + block_bytes, block_bytes, stream).check(0);
    }
  }

  /// "wrong-bit UNIT MODE SM THREAD BIT [LAUNCHES]" flips that bit in the launches that have such
  /// work, or only in the first so many. Unit and mode are numbers, and SM -1 is all of them.
  void plant(kernels::ComputeArgs& args) {
    std::istringstream words(kind_);
    std::string kind;
    int unit = 0;
    int mode = 0;
    int sm = 0;
    kernels::Word thread = 0;
    kernels::Word bit = 0;
    if (!(words >> kind >> unit >> mode >> sm >> thread >> bit) || kind != "wrong-bit") return;
    const auto aimed_at = [&](const kernels::Slice& slice) {
      return slice.unit == kernels::Unit(unit) && slice.mode == kernels::Mode(mode);
    };
    if (std::none_of(args.slices, args.slices + args.slice_count, aimed_at)) return;
    if (int launches = 0; words >> launches && planted_++ >= launches) return;
    args.planted = {kernels::Unit(unit), static_cast<kernels::Word>(sm), thread, 1U << bit};
  }

  /// A real rank's last argument is its number.
  static bool is_nccl_rank_1() {
    static const bool is = [] {
      std::string last;
      std::ifstream arguments("/proc/self/cmdline");
      for (std::string each; std::getline(arguments, each, '\0');) last = each;
      return last == "1" && std::getenv("NCCL_DEBUG_SUBSYS") != nullptr;
    }();
    return is;
  }

  /// True once over all workers: the file GPUVET_SABOTAGE_MARK remembers.
  static bool first_time() {
    const char* mark = std::getenv("GPUVET_SABOTAGE_MARK");
    return mark == nullptr || open(mark, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600) >= 0;
  }

  std::string kind_;
  cu::Table honest_;
  std::once_flag started_;
  std::mutex naming_;
  std::map<cu::Function, std::string> names_;
  bool verified_ = false;
  int planted_ = 0;
};

/// Changes what real PEs are told to do to PE 1.
std::vector<pes::Answers> sabotage_pes(std::string_view kind, pes::Team& team,
                                       std::vector<pes::Script> scripts) {
  std::vector<pes::Script> signals(scripts.size());
  for (pes::Call& call : scripts.front()) {
    if (kind == "all-to-all-lost" && call.form == pes::Form::to_all) call.verb = pes::Verb::quiet;
    if (call.peer != 1 || (call.verb != pes::Verb::transfer && call.verb != pes::Verb::timed))
      continue;
    if (kind == "add-lost" && call.form == pes::Form::add) --call.count;
    if (kind == "fetch-add-lost" && call.form == pes::Form::fetch_add) --call.count;
    if (kind == "compare-swap-lost" && call.form == pes::Form::compare_swap) --call.count;
    if (kind == "ping-stale" && call.form == pes::Form::ping) call.source = pes::signal_size;
    if (kind == "scope-short" && call.scope == ThreadGroup::warp)
      call.at.size = call.at.size - pes::word_size;
    if (kind != "signal-early" || call.form != pes::Form::signalled) continue;
    pes::Call& early = signals.front().emplace_back(call);
    early.form = pes::Form::blocking;
    early.at = {call.at.end() - pes::signal_size, pes::signal_size};
    early.source = call.source + call.at.size - pes::signal_size;
  }
  if (!signals.front().empty()) {
    team.run(signals);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  return team.run(scripts);
}

}  // namespace

pes::TeamFactory honest_teams() asm("__real__ZN6gpuvet3pes13nvshmem_teamsEv");
pes::TeamFactory sabotaged_teams() asm("__wrap__ZN6gpuvet3pes13nvshmem_teamsEv");
pes::TeamFactory sabotaged_teams() {
  const char* kind = std::getenv("GPUVET_SABOTAGE");
  return meddled(honest_teams(), std::bind_front(sabotage_pes, kind == nullptr ? "" : kind));
}

}  // namespace gpuvet::test

int main(int count, char** arguments) {
  std::optional<gpuvet::test::Saboteur> saboteur;
  const char* kind = std::getenv("GPUVET_SABOTAGE");
  return gpuvet::cli::run_program({arguments + 1, arguments + count},
                                  [&](gpuvet::driver::Platform& platform) {
                                    saboteur.emplace(kind == nullptr ? "" : kind, platform.cuda);
                                  });
}
