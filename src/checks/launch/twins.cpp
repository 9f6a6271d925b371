// The simulator's stand-ins for this check's kernels.

#include "sim/kernel_access.hpp"

namespace gpuvet::sim {

namespace {

kernels::Index3 index_in(Shape shape, Count place) {
  return {static_cast<Word>(place % shape.x), static_cast<Word>(place / shape.x % shape.y),
          static_cast<Word>(place / shape.x / shape.y)};
}

}  // namespace

Operation twin_of(const Launch& launch, const kernels::ThreadIdsArgs& args) {
  return small(launch, route_of(launch, {}), grid_time(launch, 200), [=] {
    const Count per_block = launch.block.volume();
    const Count threads = launch.grid.volume() * per_block;
    const bool overflowed = threads / per_block != launch.grid.volume();
    const Count greeting_count = overflowed ? args.capacity : std::min(args.capacity, threads);
    Count place = 0;
    for (auto& greeting : items_at<kernels::Greeting>(launch, args.greetings, greeting_count)) {
      greeting.block = index_in(launch.grid, place / per_block);
      greeting.thread = index_in(launch.block, place % per_block);
      ++greeting.times;
      ++place;
    }
    items_at<Count>(launch, args.total).front() += threads;
  });
}

Operation twin_of(const Launch& launch, const kernels::VisitArgs& args) {
  return small(launch, route_of(launch, {}), grid_time(launch, args.linger_cycles), [=] {
    const auto sms = static_cast<Word>(launch.world->hardware.plan.gpu.sms);
    Word block = 0;
    for (Word& sm : items_at<Word>(launch, args.visited, launch.grid.x)) sm = block++ % sms + 1;
  });
}

}  // namespace gpuvet::sim
