// The burn-in's load on the tensor cores, which draws about as much power as the card allows.

#include <fmt/format.h>

#include "checks/burn_in/burn_in.hpp"
#include "checks/burn_in/kernels.hpp"
#include "measure/samples.hpp"
#include "measure/verify.hpp"
#include "model/values/text.hpp"

namespace gpuvet::checks {
namespace {

using namespace measure;

using kernels::MatmulArgs;

/// Long enough to hide the gaps between kernels, and far inside a display's watchdog.
constexpr Seconds kernel_time{0.05};

class TensorLoad {
 public:
  explicit TensorLoad(StepContext& context)
      : context_(context),
        device_(context.device()),
        tally_(device_.scratch().slice({}, {sizeof(kernels::Tally)})),
        grid_{static_cast<std::uint32_t>(device_.facts().sm_count.value_or(1))},
        buffers_(context.buffers(device_, Place::gpu, 2)) {}

  /// One kernel, in TFLOP/s. Empty when it is no use going on.
  std::optional<double> run() {
    const kernels::Pattern pattern{context_.worker.fresh_seed(), kernels::Fill::bits, 0};
    fill(buffers_.front(), pattern);
    device_.clear(tally_);
    const std::array work{Timed{main_queue(device_), [&] { launch(); }},
                          Timed{side_queue(device_), [&] { copy_beside(); }}};
    const Times times = context_.timer.time(work);
    if (!all_right()) return std::nullopt;
    if (auto wrong = verify(buffers_.back(), pattern)) {
      context_.report(std::move(*wrong), context_.step().gpus, buffers_);
      context_.seen.defects.back().check = Check::memory;
      return std::nullopt;
    }
    const Seconds time = context_.worker.machine.unscaled(times.each.front());
    const Seconds copying = context_.worker.machine.unscaled(times.each.back());
    copies_ = static_cast<int>(std::clamp(copies_ * (kernel_time / 3 / copying), 1.0, 100.0));
    const double operations = 2.0 * MatmulArgs::rows * MatmulArgs::columns * MatmulArgs::depth *
                              static_cast<double>(products());
    args_.products =
        static_cast<kernels::Word>(std::clamp(args_.products * (kernel_time / time), 1.0, 1e6));
    return operations / time.count() / 1e12;
  }

  /// One more kernel, with the GPU's state read while it runs.
  bool run_watched() {
    device_.clear(tally_);
    launch();
    context_.read_state(device_.gpu(), Moment::tensor_load);
    context_.seen.states.back().cycle = context_.step().run;
    return all_right();
  }

 private:
  std::uint64_t products() const {
    return grid_.volume() * MatmulArgs::most_threads / 32 * args_.products;
  }

  void launch() {
    args_.seed = context_.worker.fresh_seed();
    device_.launch(device_.main(), grid_, {MatmulArgs::most_threads}, args_);
  }

  /// The tensor cores alone leave the memory's share of the power undrawn. Copy engines add it,
  /// and take no SM from the kernel.
  void copy_beside() {
    for (int i = 0; i < copies_; ++i)
      copy(side_queue(device_), Engine::copy, buffers_.back(), buffers_.front());
  }

  bool all_right() {
    const kernels::Tally found = device_.download<kernels::Tally>(tally_).front();
    if (found.receipt == MatmulArgs::not_built) {
      context_.seen.skipped.push_back({Check::burn_in,
                                       "the tensor load: gpuvet was built for an older GPU",
                                       context_.step().gpus, true});
      return false;
    }
    const bool ran = found.receipt == kernels::receipt_for({args_.seed, kernels::Fill::bits, 0});
    if (ran && found.bad_words == 0) return true;
    const std::string what = ran ? fmt::format("{} of {} came out wrong", found.bad_words,
                                               counted(products(), "matrix product"))
                                 : "the kernel did not run, or its answer was lost";
    context_.report({.detail = fmt::format("in cycle {}, {}", context_.step().run + 1, what)},
                    context_.step().gpus, {});
    return false;
  }

  StepContext& context_;
  GpuContext& device_;
  Region tally_;
  Shape grid_;
  std::vector<Region> buffers_;
  int copies_ = 1;
  MatmulArgs args_{context_.worker.machine.instrumented ? 1U : 200U, 0, tally_.address};
};

}  // namespace

void load_tensor_cores(StepContext& context) {
  TensorLoad load(context);
  bool sound = load.run().has_value();  // a short one, to find how many products fill the time
  Samples samples;
  context.keep_at([&] {
    const auto rate = sound ? load.run() : std::nullopt;
    if (rate) samples.add(*rate);
    return sound = rate.has_value();
  });
  if (!sound || !load.run_watched()) return;
  Measurement measurement = context.measurement();
  samples.summarise(measurement);
  context.seen.measurements.push_back(measurement);
}

}  // namespace gpuvet::checks
