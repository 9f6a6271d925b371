// Runs the `compute` check's steps many times on GPU 0, in one process. It counts the planted
// faults that are caught and placed, and the mismatches when none is planted. It prints JSON.
//
//   gpuvet-bench-faults [SEEDS [FAULTS_A_UNIT]]

#include <fmt/format.h>

#include <random>

#include "checks/table.hpp"
#include "discover/discover.hpp"
#include "kernels/compute/units.hpp"
#include "measure/step_context.hpp"

namespace gpuvet::bench {
namespace {

using kernels::Mode;
using kernels::Unit;

constexpr std::array kernel_names{kernels::ComputeArgs::kernel, kernels::GateArgs::kernel,
                                  kernels::FillArgs::kernel, kernels::VerifyArgs::kernel};

/// Puts `fault` into every launch of the compute kernel whose first slice is of `mode`.
class Planter {
 public:
  explicit Planter(cu::Table& cuda) : honest_(cuda) {
    cuda.launch_kernel.function = [this](cu::Function function, unsigned gx, unsigned gy,
                                         unsigned gz, unsigned bx, unsigned by, unsigned bz,
                                         unsigned shared, cu::Stream stream, void** args,
                                         void** extra) {
      // No other kernel of these steps takes shared memory.
      auto* const compute = shared > 0 ? static_cast<kernels::ComputeArgs*>(*args) : nullptr;
      if (compute != nullptr && compute->slices[0].mode == mode) compute->planted = fault;
      return honest_.launch_kernel(function, gx, gy, gz, bx, by, bz, shared, stream, args, extra)
          .code;
    };
  }

  kernels::PlantedFault fault{};
  Mode mode = Mode::exact;

 private:
  cu::Table honest_;
};

Step step_for(const kernels::UnitRow& unit, Mode mode, int run) {
  if (mode != Mode::dense)
    return {.task = Task::prove, .check = Check::compute, .gpus = {0}, .run = run};
  return {.gpus = {0},
          .metric = is_tensor(unit.id) ? Metric::tensor : Metric::arithmetic,
          .run = run,
          .duration = Seconds{0.001},
          .type = unit.type};
}

std::vector<Mode> modes_of(Unit unit) {
  const bool has_rate = uses_tile(unit) || unit == Unit::fp32 || unit == Unit::fp64;
  if (has_rate) return {Mode::exact, Mode::varied, Mode::dense};
  return {Mode::exact, Mode::varied};
}

int run(int seeds, int faults_a_unit) {
  driver::Platform platform = driver::real_platform();
  Planter planter(platform.cuda);
  const discover::Monitor monitor(platform);
  const auto [machine, failures] = discover::discover(platform, monitor, [](const std::string&) {});
  if (!failures.empty() || machine.gpus.empty()) throw std::runtime_error("there is no GPU to use");
  const Gpu& gpu = machine.gpu(0);
  const Request request{.devices = {0}, .level = Level::quick};
  std::mt19937 random(std::random_device{}());
  const auto below = [&](kernels::Word end) { return static_cast<kernels::Word>(random() % end); };
  measure::WorkerState worker(platform, monitor, machine, request,
                              {below(~0U), Seconds{10}, kernel_names});
  measure::StepContext context(worker);

  int runs = 0;
  int unproved = 0;
  for (; runs < seeds; ++runs) {
    const Observations seen = context.run(step_for({}, Mode::exact, runs), checks::run_compute);
    if (seen.proofs.size() == 1 && seen.defects.empty()) continue;
    ++unproved;
    for (const Defect& defect : seen.defects) fmt::print(stderr, "{}\n", defect.detail);
  }

  int planted = 0;
  int placed = 0;
  for (const kernels::UnitRow& unit : kernels::unit_rows) {
    if (unit.least_capability > gpu.compute_capability) continue;
    const std::vector<Mode> modes = modes_of(unit.id);
    for (int each = 0; each < faults_a_unit; ++each, ++planted) {
      const kernels::Word sm = below(static_cast<kernels::Word>(gpu.sm_count.value_or(1)));
      planter.mode = modes[static_cast<std::size_t>(each) % modes.size()];
      planter.fault = {unit.id, sm, below(kernels::ComputeArgs::most_threads), 1U << below(32)};
      const auto defects =
          context.run(step_for(unit, planter.mode, runs++), checks::run_compute).defects;
      if (defects.size() == 1 && defects[0].type == unit.type &&
          defects[0].sms == std::vector{static_cast<int>(sm)}) {
        ++placed;
      } else {
        fmt::print(stderr, "missed in the {} of SM {}\n", unit.name, sm);
      }
    }
  }
  fmt::print(R"({{"seeds": {}, "unproved": {}, "planted": {}, "placed": {}}})"
             "\n",
             seeds, unproved, planted, placed);
  return 0;
}

}  // namespace
}  // namespace gpuvet::bench

int main(int count, char** arguments) try {
  return gpuvet::bench::run(count > 1 ? std::stoi(arguments[1]) : 1000,
                            count > 2 ? std::stoi(arguments[2]) : 30);
} catch (const std::exception& error) {
  fmt::print(stderr, "gpuvet-bench-faults: {}\n", error.what());
  return 1;
}
