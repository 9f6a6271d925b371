// The burn-in's load on the SMs. It goes through every unit, and draws as much power as the card
// allows.

#include "checks/burn_in/burn_in.hpp"
#include "checks/compute/signatures.hpp"
#include "measure/samples.hpp"
#include "measure/verify.hpp"

namespace gpuvet::checks {
namespace {

using namespace measure;
using namespace kernels;

/// Long enough to hide the gaps between kernels, and far inside a display's watchdog.
constexpr Seconds kernel_time{0.05};

bool counts_for_rate(const Slice& slice) {
  return slice.mode == Mode::dense &&
         has(std::array{Unit::tensor_fp16, Unit::tensor_bf16}, slice.unit);
}

/// The slices of a kernel, and the share of its time that each is to take.
struct LoadMix {
  std::vector<Slice> slices;
  std::vector<double> shares;
};

/// Two fifths of the time go to 16-bit products, and a fifth to the other types at their full rate.
/// The rest goes to every unit in turn with varied operands. The three alternate, and so at any
/// moment about the same number of SMs is at each.
LoadMix mix_of(std::span<const Unit> units) {
  const auto those_there = [&](std::vector<Unit> wanted) {
    std::erase_if(wanted, [&](Unit unit) { return !has(units, unit); });
    return wanted.empty() ? std::vector{Unit::fp32} : wanted;
  };
  const auto main = those_there({Unit::tensor_bf16, Unit::tensor_fp16});
  const auto others =
      those_there({Unit::tensor_fp8, Unit::fp32, Unit::tensor_int8, Unit::fp64, Unit::tensor_tf32});
  LoadMix mix;
  const auto add = [&](Unit unit, Mode mode, double share) {
    mix.slices.push_back({unit, mode, 1});
    mix.shares.push_back(share);
  };
  const auto count = static_cast<double>(units.size());
  double all_nanoseconds = 0;
  for (const Unit unit : units) all_nanoseconds += row_of(unit).nanoseconds;
  for (std::size_t i = 0; i < units.size(); ++i) {
    add(main[i % main.size()], Mode::dense, 0.4 / count);
    add(others[i % others.size()], Mode::dense, 0.2 / count);
    add(units[i], Mode::varied, 0.4 * row_of(units[i]).nanoseconds / all_nanoseconds);
  }
  return mix;
}

/// Copies to and fro inside the GPU, so that a wrong bit stays to the end. They take no SM, and
/// draw the power that `mma.sync` leaves over.
class BackgroundCopies {
 public:
  explicit BackgroundCopies(StepContext& context)
      : context_(context),
        queue_{&context.device(), context.device().third()},
        buffers_(context.buffers(context.device(), Place::gpu, 2)),
        pattern_{context.worker.fresh_seed(), Fill::bits, 0} {
    fill(buffers_.front(), pattern_);
    order(main_queue(context.device()), queue_);
    const Seconds time =
        context.timer.time(std::array{Timed{queue_, [&] { there_and_back(); }}}).all;
    // A little short, so that they never fall behind the kernels.
    count_ = static_cast<int>(
        std::clamp(context.worker.machine.scaled(kernel_time) * 0.9 / time, 1.0, 100.0));
  }

  /// For the time of the kernel that is queued next.
  void queue_beside(Queue kernels) {
    order(kernels, queue_);
    for (int i = 0; i < count_; ++i) there_and_back();
  }

  bool intact() {
    order(queue_, main_queue(*queue_.device));
    auto wrong = verify(buffers_.front(), pattern_);
    if (!wrong) return true;
    context_.report(std::move(*wrong), context_.step().gpus, buffers_);
    context_.seen.defects.back().check = Check::memory;
    return false;
  }

 private:
  void there_and_back() {
    copy(queue_, Engine::copy, buffers_.back(), buffers_.front());
    copy(queue_, Engine::copy, buffers_.front(), buffers_.back());
  }

  StepContext& context_;
  Queue queue_;
  std::vector<Region> buffers_;
  Pattern pattern_;
  int count_ = 1;
};

/// Keeps one kernel queued behind the one that runs, so that the GPU never waits for the host.
class TensorLoad {
 public:
  TensorLoad(StepContext& context, ComputeKernel& kernel, const ComputeResults& self_test)
      : context_(context), kernel_(kernel), queue_(side_queue(context.device())) {
    std::vector<Unit> units = kernel.units();
    std::erase_if(units, [&](Unit unit) { return !self_test.built(unit); });
    mix_ = mix_of(units);
    if (self_test.totals.instruction != TensorInstruction::wgmma) copies_.emplace(context);
    running_ = queue_next();
  }

  /// Checks the running kernel. False when a result was wrong.
  bool advance() {
    order(queue_, main_queue(*queue_.device));
    const ComputeArgs finished = std::exchange(running_, queue_next());
    return check(kernel_.read(finished));
  }

  bool finish() {
    order(queue_, main_queue(*queue_.device));
    return check(kernel_.read(running_)) && (!copies_ || copies_->intact());
  }

  /// The kernels have grown to their full length.
  bool at_length() const { return at_length_; }

  std::optional<Samples> rates;  ///< of 16-bit products, in TFLOP/s

 private:
  ComputeArgs queue_next() {
    const ComputeArgs args = kernel_.arguments(mix_.slices, ++launched_);
    if (copies_) copies_->queue_beside(queue_);
    kernel_.queue(queue_.stream, args);
    return args;
  }

  bool check(const ComputeResults& results) {
    // A repeat goes on the main stream, and must have the GPU and the results to itself.
    order(queue_, main_queue(*queue_.device));
    if (!confirm(context_, kernel_, results)) return false;

    const Machine& machine = context_.worker.machine;
    const Seconds wanted = machine.instrumented ? Seconds{} : machine.scaled(kernel_time);
    Seconds whole{};
    Seconds multiplying{};
    double operations = 0;
    for (std::size_t i = 0; i < mix_.slices.size(); ++i) {
      const Slice& slice = results.slices()[i];
      mix_.slices[i].steps =
          steps_to_fill(wanted * mix_.shares[i], slice.steps, results.time_of(i));
      whole += results.time_of(i);
      if (!counts_for_rate(slice)) continue;
      multiplying += results.time_of(i);
      operations +=
          dense_operations(slice.unit) * slice.steps * static_cast<double>(results.blocks);
    }
    at_length_ = whole >= wanted / 2 || launched_ > most_to_grow;
    if (!at_length_ || operations == 0) return true;
    if (!rates) rates.emplace();
    rates->add(operations / multiplying.count() / 1e12);
    return true;
  }

  static constexpr Word most_to_grow = 16;

  StepContext& context_;
  ComputeKernel& kernel_;
  Queue queue_;
  LoadMix mix_;
  std::optional<BackgroundCopies> copies_;
  ComputeArgs running_{};
  Word launched_ = 0;
  bool at_length_ = false;
};

}  // namespace

void load_tensor_cores(StepContext& context) {
  ComputeKernel kernel(context);
  const ComputeResults self_test = kernel.run(kernel.arguments(exact_slices(kernel.units()), 0));
  if (!confirm(context, kernel, self_test)) return;
  if (has(kernel.units(), Unit::tensor_fp16) && !self_test.built(Unit::tensor_fp16)) {
    context.seen.skipped.push_back({Check::burn_in,
                                    "the tensor cores: gpuvet was built for an older GPU",
                                    context.step().gpus, true});
  }

  TensorLoad load(context, kernel, self_test);
  bool correct = true;
  context.repeat_for_duration([&] {
    do {
      correct = load.advance();
    } while (correct && !load.at_length());
    return correct;
  });
  if (!correct) return context.device().wait(context.device().third());
  context.read_state(context.device().gpu(), Moment::tensor_load);
  context.seen.states.back().cycle = context.step().run;
  if (!load.finish() || !load.rates) return;
  Measurement measurement = context.measurement();
  measurement.variant = self_test.instruction();
  load.rates->summarise(measurement);
  context.seen.measurements.push_back(measurement);
}

}  // namespace gpuvet::checks
