#include "judge/rules.hpp"
#include "judge/setup.hpp"

namespace gpuvet::judge {
namespace {

std::vector<Cause> slow_allreduce_causes(const Inquiry& inquiry, const Reading& reading) {
  const Machine& machine = inquiry.machine();
  const Cause unused{"NCCL is not using peer access, and goes through host memory or the network.",
                     "unset NCCL_P2P_DISABLE and NCCL_P2P_LEVEL, and look for 'via P2P' in the "
                     "output with NCCL_DEBUG=INFO."};
  if (reading.expected.wire == Wire::nvlink) {
    std::vector<Cause> causes{{"One GPU or link is slow, and the ring runs at its pace.",
                               "run `gpuvet check`, which measures every pair."},
                              {"The test spans several machines, or uses few channels.",
                               "run it on one machine with NCCL's default settings."}};
    causes.insert(reading.share() < 0.25 ? causes.begin() : causes.end(), unused);
    return causes;
  }
  const bool translates = iommu_translates(machine, machine.gpus.front());
  return {iommu_cause(translates ? Confidence::likely : Confidence::possible),
          acs_cause(Confidence::possible),
          {"A PCIe link is narrow, or the ring crosses between sockets.",
           "run `gpuvet check`, which measures every link and pair."},
          unused};
}

}  // namespace

void find_slow_allreduce(Inquiry& inquiry) {
  const Reading* worst = nullptr;
  for (const Reading& reading : inquiry.readings()) {
    if (reading.figure->metric != Metric::allreduce || !reading.slow()) continue;
    if (worst == nullptr || reading.worse_than(*worst)) worst = &reading;
  }
  if (worst == nullptr) return;
  if (worst->excused_by() == Severity::warn && inquiry.explained(Code::allreduce_slow)) return;
  inquiry.add(
      Code::allreduce_slow,
      with_causes(worst->finding({}, state_shortfall(*worst)),
                  after_setup(inquiry, *worst->figure, slow_allreduce_causes(inquiry, *worst))));
}

}  // namespace gpuvet::judge
