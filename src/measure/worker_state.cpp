#include "measure/worker_state.hpp"

namespace gpuvet::measure {

WorkerState::WorkerState(driver::Platform& on, const discover::Monitor& with, const Machine& found,
                         const Request& asked, Settings settings)
    : platform(on),
      monitor(with),
      machine(found),
      request(asked),
      step_timeout(settings.step_timeout),
      common_seed(settings.seed),
      kernel_names_(settings.kernel_names),
      seed_(settings.seed) {}

GpuContext& WorkerState::device(int gpu, bool twin) {
  std::unique_lock lock(finding_);
  std::unique_ptr<GpuContext>& device = contexts_[{gpu, twin}];
  lock.unlock();  // lanes share no GPU, and contexts are made side by side
  if (!device) {
    const Bytes available = machine.scaled(machine.host_memory_available.value_or(gib(1024)));
    const GpuContext::Limits limits{available.share(0.8) / request.devices.size(),
                                    machine.scale == 1};
    device =
        std::make_unique<GpuContext>(platform, machine.gpu(gpu), limits, kernel_names_, abandoned_);
  }
  return *device;
}

}  // namespace gpuvet::measure
