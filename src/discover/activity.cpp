#include "discover/activity.hpp"

#include <utility>

namespace gpuvet::discover {

ActivityMeter::ActivityMeter(const NvmlDevice& device) : device_(device) {
  for (nvml::GpmSample& sample : samples_) {
    if (!device.nvml.gpm_sample_alloc(&sample).ok()) sample = nullptr;
  }
}

ActivityMeter::~ActivityMeter() {
  for (nvml::GpmSample sample : samples_) {
    if (sample != nullptr) static_cast<void>(device_.nvml.gpm_sample_free(sample));
  }
}

std::optional<GpuActivity> ActivityMeter::read() {
  using namespace nvml::gpm;
  if (samples_[0] == nullptr || samples_[1] == nullptr ||
      !device_.nvml.gpm_sample_get(device_.handle(), samples_[1]).ok())
    return std::nullopt;
  constexpr std::array ids{sm_activity,   tensor_activity, memory_activity, pcie_sent,
                           pcie_received, nvlink_sent,     nvlink_received};
  nvml::GpmMetrics asked{.count = ids.size(), .first = samples_[0], .second = samples_[1]};
  for (std::size_t at = 0; at < ids.size(); ++at) asked.metrics.at(at).id = ids.at(at);
  std::swap(samples_[0], samples_[1]);
  if (!std::exchange(has_last_, true) || !device_.nvml.gpm_metrics_get(&asked).ok())
    return std::nullopt;

  const auto value = [&](unsigned id) -> std::optional<double> {
    const nvml::GpmMetric& metric = *std::ranges::find(asked.metrics, id, &nvml::GpmMetric::id);
    return metric.result == 0 && metric.value >= 0 ? std::optional(metric.value) : std::nullopt;
  };
  const auto both_ways = [&](unsigned sent, unsigned received) -> std::optional<Rate> {
    if (!value(sent) || !value(received)) return std::nullopt;
    return Rate{(*value(sent) + *value(received)) * mib(1).real() / 1e9};
  };
  return GpuActivity{value(sm_activity), value(tensor_activity), value(memory_activity),
                     both_ways(pcie_sent, pcie_received), both_ways(nvlink_sent, nvlink_received)};
}

}  // namespace gpuvet::discover
