#include "process/spare_helpers.hpp"

namespace gpuvet::process {

bool SpareHelpers::reserve(std::size_t count) {
  if (count > promised_) return false;
  reserved_ = std::max(reserved_, count);
  return true;
}

void SpareHelpers::give(Helpers helpers) {
  {
    const std::scoped_lock lock(giving_);
    for (; !helpers.empty() && idle_.size() < reserved_; helpers.pop_back())
      idle_.push_back(std::move(helpers.back()));
  }
  const HelperGroup stopped(std::move(helpers));
}

Helpers SpareHelpers::take(std::size_t count) {
  // An idle helper has nothing to say, unless it is that it has died.
  std::erase_if(idle_, [](const auto& helper) { return helper->poll().has_value(); });
  Helpers taken;
  for (const bool enough = idle_.size() >= count; enough && taken.size() < count; idle_.pop_back())
    taken.push_back(std::move(idle_.back()));
  stop();
  return taken;
}

void SpareHelpers::stop() { const HelperGroup stopped(std::exchange(idle_, {})); }

}  // namespace gpuvet::process
