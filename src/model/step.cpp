#include "model/step.hpp"

#include <fmt/format.h>

namespace gpuvet {

Check check_of(const Step& step, const Request& request) {
  switch (step.task) {
    case Task::prove:
    case Task::health:
      return step.check;
    case Task::measure:
    case Task::transfer:
      return check_of(step.metric);
    case Task::hello:
      return request.hello == Hello::kernel ? Check::launch : Check::vecadd;
    case Task::pes:
      return Check::pes;
    case Task::nccl:
      return Check::nccl;
    case Task::rdma:
      return Check::rdma;
    case Task::open:
      break;
  }
  return Check::driver;
}

std::string describe(const Step& step) {
  constexpr auto tasks = names("opening the GPU", "", "", "", "reading the error counters", "hello",
                               "running the PEs", "running NCCL", "sending through the adapters");
  static_assert(tasks.size() == names_of(Task{}).size());
  if (step.task == Task::prove) return std::string(row_of(step.check).proving);
  if (!has_metric(step)) return std::string(tasks.at(static_cast<std::size_t>(step.task)));
  std::string text(name_of(step.metric));
  if (step.metric == Metric::peer) text += fmt::format(" {}", name_of(step.direction));
  if (step.type) text += fmt::format(" {}", name_of(*step.type));
  if (!is_latency(step.metric) && scope_of(step.metric) != Scope::gpu) {
    text += step.engine == Engine::copy ? " by copy engine" : " by kernel";
  }
  if (step.pageable) return text + ", with pageable memory";
  if (step.variant != Variant::usual) return fmt::format("{}, {}", text, name_of(step.variant));
  return step.all_at_once ? text + ", all GPUs at once" : text;
}

Seconds allowance(const Step& step, const Machine& machine, Seconds base) {
  Seconds moving = step.bytes / Rate{0.2};
  if (step.task == Task::measure && row_of(step.metric).sweeps) {
    moving = machine.scaled(machine.gpu(step.gpus.front()).memory.value_or(Bytes{})) / Rate{5};
  }
  return (base + moving + step.duration) * (machine.instrumented ? 60 : 1);
}

bool spoils_worker(const Failure& failure) {
  // Errors that leave a context usable. Any other is taken for sticky, which costs only time.
  constexpr std::array harmless{1, 2, 46, 200, 209, 217, 218, 222, 701, 711, 801};
  return failure.kind != FailureKind::error || !has(harmless, failure.code);
}

}  // namespace gpuvet
