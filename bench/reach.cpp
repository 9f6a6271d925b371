// Measures how rare a wrong result the `compute` check and the burn-in find in each unit of GPU 0.
//
//   gpuvet-bench-reach FAULTY_KERNELS [STANDARD_RUNS [BURN_IN_SECONDS]]
//
// Planting a fault in every instruction slows a kernel, and the burn-in sizes its work by time. So
// the checks first run on the real kernel, and their launches are recorded. The same launches then
// run on the kernel of reach/faulty_lanes.cu, and each faulty SM whose signature differs is a find.

#include <fmt/format.h>

#include <fstream>
#include <random>
#include <sstream>

#include "checks/compute/compute_kernel.hpp"
#include "checks/table.hpp"
#include "discover/discover.hpp"
#include "plan/schedule.hpp"
#include "reach/faulty_lanes.hpp"

namespace gpuvet::bench {
namespace {

using kernels::ComputeArgs;
using kernels::Unit;
using kernels::Word;

constexpr std::array used_kernels{ComputeArgs::kernel, kernels::GateArgs::kernel,
                                  kernels::FillArgs::kernel, kernels::VerifyArgs::kernel};

/// GPU 0, with gpuvet's own kernels or with those of `image`.
class TestedGpu {
 public:
  explicit TestedGpu(std::string image = {}) : image_(std::move(image)), honest_(platform_.cuda) {
    platform_.cuda.module_load_data.function = [this](cu::Module* module, const void* own) {
      return honest_.module_load_data(module, image_.empty() ? own : image_.data()).code;
    };
    platform_.cuda.launch_kernel.function = [this](cu::Function function, unsigned gx, unsigned gy,
                                                   unsigned gz, unsigned bx, unsigned by,
                                                   unsigned bz, unsigned shared, cu::Stream stream,
                                                   void** args, void** extra) {
      // No other kernel of these steps takes shared memory.
      if (shared > 0) launches_.push_back(*static_cast<ComputeArgs*>(*args));
      return honest_.launch_kernel(function, gx, gy, gz, bx, by, bz, shared, stream, args, extra)
          .code;
    };
    machine_ = discover::discover(platform_, monitor_, [](const std::string&) {}).machine;
    if (machine_.gpus.empty()) throw std::runtime_error("there is no GPU to use");
    worker_.emplace(
        platform_, monitor_, machine_, request_,
        measure::WorkerState::Settings{std::random_device{}(), Seconds{60}, used_kernels});
  }

  /// Runs the steps of that request that load the SMs, as if for the `run`th time.
  std::vector<ComputeArgs> record(const Request& request, int run) {
    measure::StepContext context(*worker_);
    for (const Round& round : plan::schedule(request, machine_).rounds) {
      for (Step step : round.front()) {
        const bool loads = step.task == Task::measure && step.metric == Metric::matmul;
        if (!loads && !(step.task == Task::prove && step.check == Check::compute)) continue;
        step.run += run;
        const Observations seen = context.run(step, checks::runner_of(check_of(step, request)));
        if (!seen.defects.empty() || !seen.failures.empty())
          throw std::runtime_error("the GPU failed with no fault planted");
        for (const GpuState& state : seen.states) watts.push_back(state.power_w.value_or(0));
      }
    }
    return std::exchange(launches_, {});
  }

  /// Calls `take` with the results of each launch. Dense work has no faults, and is left out.
  void replay(const std::vector<ComputeArgs>& launches,
              const std::function<void(const checks::ComputeResults&)>& take) {
    measure::StepContext context(*worker_);
    static std::function<void(measure::StepContext&)> work;
    work = [&](measure::StepContext& own) {
      checks::ComputeKernel kernel(own);
      const ComputeArgs places = kernel.arguments({}, 0);
      for (ComputeArgs args : launches) {
        args.results = places.results;
        args.scratch = places.scratch;
        for (kernels::Slice& slice : args.slices) {
          if (slice.mode == kernels::Mode::dense) slice.steps = 0;
        }
        take(kernel.run(args));
      }
    };
    const Step step{.task = Task::prove, .check = Check::compute, .gpus = {0}};
    if (!context.run(step, [](measure::StepContext& own) { work(own); }).failures.empty())
      throw std::runtime_error("the faulty kernel did not run");
  }

  std::vector<double> watts;  ///< at the end of each cycle

 private:
  driver::Platform platform_ = driver::real_platform();
  std::string image_;
  cu::Table honest_;
  discover::Monitor monitor_{platform_};
  Machine machine_;
  Request request_{.devices = {0}};
  std::optional<measure::WorkerState> worker_;
  std::vector<ComputeArgs> launches_;
};

struct Trials {
  int found = 0;
  int all = 0;
};

/// By unit and rarity.
using Reach = std::map<Unit, std::map<Word, Trials>>;

void add_trials(TestedGpu& faulty, const std::vector<ComputeArgs>& launches, Reach& reach) {
  std::map<Unit, std::map<Word, bool>> found;
  faulty.replay(launches, [&](const checks::ComputeResults& results) {
    for (const kernels::Slice& slice : results.slices()) {
      const std::span<const Word> signatures = results.signatures(slice.row);
      if (signatures[0] != signatures[1]) throw std::runtime_error("two healthy SMs differ");
      for (Word block = healthy_blocks; block < signatures.size(); ++block)
        found[slice.unit][block] |= signatures[block] != signatures[0];
    }
  });
  for (const auto& [unit, blocks] : found) {
    for (const auto& [block, differs] : blocks) {
      Trials& trials = reach[unit][rarity_in(block)];
      trials.found += differs ? 1 : 0;
      ++trials.all;
    }
  }
}

void print_reach(std::string_view title, const Reach& reach) {
  fmt::print("\n{:28}", title);
  for (const auto& [rarity, trials] : reach.begin()->second)
    fmt::print("{:>9}", fmt::format("2^{}", rarity));
  for (const auto& [unit, rarities] : reach) {
    fmt::print("\n{:28}", row_of(unit).name);
    for (const auto& [rarity, trials] : rarities)
      fmt::print("{:>9}", fmt::format("{}/{}", trials.found, trials.all));
  }
  fmt::print("\n");
}

/// The steps of `UnitRow` are sized by this.
void print_times(TestedGpu& real, const ComputeArgs& varied) {
  real.replay({varied}, [](const checks::ComputeResults& results) {
    for (std::size_t place = 0; place < results.slices().size(); ++place) {
      fmt::print("{:28}{:6.2f} ms\n", row_of(results.slices()[place].unit).name,
                 results.time_of(place).count() * 1e3);
    }
  });
}

void measure_reach(const std::string& image, int runs, Seconds burn_in) {
  TestedGpu real;
  TestedGpu faulty(image);
  Reach standard;
  for (int run = 0; run < runs; ++run) {
    const auto launches = real.record({.devices = {0}, .checks = {Check::compute}}, run);
    add_trials(faulty, launches, standard);
    if (run + 1 == runs) print_times(real, launches.back());
  }
  print_reach("standard", standard);
  if (burn_in == Seconds{}) return;
  Reach deep;
  add_trials(
      faulty,
      real.record(
          {.devices = {0}, .level = Level::deep, .checks = {Check::burn_in}, .duration = burn_in},
          0),
      deep);
  print_reach(fmt::format("burn-in of {:g} s", burn_in.count()), deep);
  fmt::print("power in each cycle, W: {:.0f}\n", fmt::join(real.watts, " "));
}

}  // namespace
}  // namespace gpuvet::bench

int main(int count, char** arguments) try {
  std::ostringstream image;
  if (count < 2 || !(image << std::ifstream(arguments[1]).rdbuf()))
    throw std::runtime_error("give the path of faulty_lanes.fatbin, which `make bench` builds");
  gpuvet::bench::measure_reach(image.str(), count > 2 ? std::stoi(arguments[2]) : 10,
                               gpuvet::Seconds(count > 3 ? std::stod(arguments[3]) : 60));
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "gpuvet-bench-reach: {}\n", error.what());
  return 1;
}
