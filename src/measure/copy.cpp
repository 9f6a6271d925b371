#include "measure/copy.hpp"

namespace gpuvet::measure {
namespace {

driver::Result copy_by_engine(Queue queue, const Region& to, const Region& from) {
  const cu::Table& cuda = queue.device->context().enter();
  const std::size_t size = from.size.count;
  if (from.on_host()) return cuda.memcpy_h_to_d_async(to.address, from.host, size, queue.stream);
  if (to.on_host()) return cuda.memcpy_d_to_h_async(to.host, from.address, size, queue.stream);
  if (to.owner == from.owner) {
    return cuda.memcpy_d_to_d_async(to.address, from.address, size, queue.stream);
  }
  return cuda.memcpy_peer_async(to.address, to.owner->context().handle(), from.address,
                                from.owner->context().handle(), size, queue.stream);
}

}  // namespace

Shape grid_for(kernels::Count words, kernels::Count words_per_block) {
  return {static_cast<std::uint32_t>((words + words_per_block - 1) / words_per_block)};
}

void copy(Queue queue, Engine engine, const Region& to, const Region& from) {
  GpuContext& device = *queue.device;
  if (engine == Engine::copy) {
    copy_by_engine(queue, to, from).check(device.gpu());
    return;
  }
  if (to.on_host() || from.on_host()) {
    const auto half_the_sms =
        static_cast<std::uint32_t>(device.facts().sm_count.value_or(1) + 1) / 2;
    device.launch(queue.stream, {half_the_sms}, {512},
                  kernels::RelayArgs{device.reach(to), device.reach(from), from.words()});
    return;
  }
  launch_cells(queue, device.blocks[kernels::CopyArgs::kernel],
               kernels::CopyArgs{to.address, from.address, from.words()});
}

}  // namespace gpuvet::measure
