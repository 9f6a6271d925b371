#include "judge/rules.hpp"
#include "judge/setup.hpp"

namespace gpuvet::judge {
namespace {

std::vector<Cause> slow_memory_causes(const Inquiry& inquiry, const Gpu& gpu) {
  int fastest = 0;
  for (const GpuState* state : inquiry.states(gpu.index)) {
    if (state->moment == Moment::memory_load)
      fastest = std::max(fastest, state->memory_clock_mhz.value_or(0));
  }
  const bool low =
      fastest > 0 && fastest < gpu.max_memory_clock_mhz.value_or(0) * expect::pass_share;
  return {or_ask_the_provider(inquiry, low ? advice("memory-clock-low", Confidence::likely)
                                           : advice("clocks-set-low")),
          advice("other-process"), advice("memory-hot-or-retrying")};
}

}  // namespace

void find_slow_memory(Inquiry& inquiry) {
  for (const Profile* profile : inquiry.checked()) {
    const Gpu& gpu = *profile->gpu;
    const Reading* reading = inquiry.worst_memory_reading(gpu.index);
    if (reading == nullptr || !reading->slow() ||
        inquiry.explained(Code::memory_slow, gpu.index, reading->excused_by()))
      continue;
    inquiry.add(
        Code::memory_slow,
        with_causes(reading->finding({gpu.index}, state_shortfall(*reading)),
                    after_setup(inquiry, *reading->figure, slow_memory_causes(inquiry, gpu))));
  }
}

}  // namespace gpuvet::judge
