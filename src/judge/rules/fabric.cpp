#include "judge/errors.hpp"
#include "judge/rules.hpp"
#include "judge/summary.hpp"
#include "judge/wording.hpp"

namespace gpuvet::judge {

void find_unready_fabric(Inquiry& inquiry) {
  if (inquiry.found(Code::fabric_not_ready)) return;
  constexpr std::array unready{Fabric::not_started, Fabric::in_progress, Fabric::failed};
  std::vector<int> gpus;
  Fabric worst = Fabric::not_started;
  for (const Profile* profile : inquiry.checked()) {
    if (!has(unready, profile->gpu->fabric)) continue;
    gpus.push_back(profile->gpu->index);
    worst = std::max(worst, profile->gpu->fabric);
  }
  // A lone GPU on which CUDA runs has no need of a fabric.
  const bool cuda_ran = shows_checked_data(inquiry.seen()) ||
                        !inquiry.seen().measurements.empty() ||
                        (!inquiry.imported() && inquiry.seen().failures.empty());
  if (gpus.empty() || (cuda_ran && inquiry.machine().gpus.size() == 1)) return;
  const bool stuck = worst == Fabric::failed || (worst == Fabric::in_progress && !cuda_ran);
  inquiry.add(Code::fabric_not_ready,
              with_causes({.severity = stuck ? Severity::fail : Severity::warn,
                           .gpus = gpus,
                           .evidence = fmt::format("The state of the NVLink fabric is '{}'.",
                                                   name_of(worst))},
                          {cause_of(*find_cuda_error(802), Confidence::likely)}));
}

}  // namespace gpuvet::judge
