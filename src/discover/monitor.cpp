#include "discover/monitor.hpp"

#include <fmt/format.h>

#include "model/topology.hpp"

namespace gpuvet::discover {
namespace {

std::string explain_start(driver::Result result) {
  const char* meaning = "";
  if (result.code == nvml::error::driver_not_loaded) meaning = ": Driver Not Loaded";
  if (result.code == nvml::error::library_mismatch) meaning = ": Driver/library version mismatch";
  if (result.code == nvml::error::no_permission) meaning = ": Insufficient Permissions";
  return fmt::format("{} returned {}{}", result.call, result.code, meaning);
}

std::optional<Bytes> used_memory(const NvmlDevice& device) {
  nvml::MemoryV2 memory{.version = nvml::version_of<nvml::MemoryV2>(2)};
  if (device.nvml.get_memory_info_v2(device.handle(), &memory).ok()) return Bytes{memory.used};
  const auto old = device.ask<nvml::Memory>(device.nvml.get_memory_info);
  if (!old) return std::nullopt;
  return Bytes{old->used};
}

void read_use(const NvmlDevice& device, driver::Host& host, const Gpu& gpu, GpuState& state) {
  if (gpu.uuid.starts_with("MIG-")) {
    // The whole GPU's figures include the other instances' work.
    nvml::Device instance = nullptr;
    if (device.nvml.get_handle_by_uuid(gpu.uuid.c_str(), &instance).ok()) {
      state.memory_used = used_memory({device.nvml, instance});
    }
    return;
  }
  state.memory_used = used_memory(device);
  // Memory that is a NUMA node, as on Grace, also holds the system's cache of files.
  if (const auto node = device.number(device.nvml.get_numa_node_id); node && state.memory_used) {
    const Bytes used = *state.memory_used;
    state.memory_used = used - std::min(used, file_cache_on(host, *node));
  }
  if (const auto use = device.ask<nvml::Utilisation>(device.nvml.get_utilization_rates)) {
    state.utilisation = static_cast<int>(use->gpu);
  }
}

std::optional<std::uint64_t> counter_over_links(const NvmlDevice& device, const Gpu& gpu,
                                                int counter) {
  std::optional<std::uint64_t> sum;
  for (const NvLink& link : gpu.nvlinks.value_or(std::vector<NvLink>{})) {
    if (!link.active) continue;
    const auto count = device.ask<nvml::Counter>(device.nvml.get_nvlink_error_counter,
                                                 static_cast<unsigned>(link.index), counter);
    // Part of a sum would later look like a rise.
    if (!count) return std::nullopt;
    sum = sum.value_or(0) + *count;
  }
  return sum;
}

/// The largest count that any source gives: one that a GPU does not fill can succeed with zero.
std::optional<std::uint64_t> link_errors(const NvmlDevice& device, const Gpu& gpu,
                                         std::initializer_list<unsigned> fields,
                                         std::initializer_list<int> counters) {
  std::optional<std::uint64_t> most;
  for (const int counter : counters) {
    if (const auto sum = counter_over_links(device, gpu, counter)) most = most.value_or(0) + *sum;
  }
  for (const unsigned field : fields) most = std::max(most, device.over_links(gpu, field));
  return most;
}

ErrorCounts read_errors(const NvmlDevice& device, const Gpu& gpu) {
  namespace field = nvml::field;
  const auto ecc = [&](int kind) {
    return device.ask<nvml::Counter>(device.nvml.get_total_ecc_errors, kind, nvml::ecc_volatile);
  };
  return {.pcie_replays = device.ask<unsigned>(device.nvml.get_pcie_replay_counter),
          .nvlink_replays = link_errors(device, gpu, {field::nvlink_replays}, {nvml::link_replays}),
          .nvlink_crc =
              link_errors(device, gpu, {field::nvlink5_receive_errors, field::nvlink_crc_errors},
                          {nvml::link_flit_crc, nvml::link_data_crc}),
          .nvlink_recoveries =
              link_errors(device, gpu, {field::nvlink5_recoveries, field::nvlink_recoveries},
                          {nvml::link_recoveries}),
          .ecc_corrected = ecc(nvml::ecc_corrected),
          .ecc_uncorrected = ecc(nvml::ecc_uncorrected)};
}

std::optional<std::uint64_t> read_slowdowns(const NvmlDevice& device) {
  const auto reasons = device.ask<nvml::Counter>(device.nvml.get_clocks_event_reasons);
  return reasons ? reasons : device.ask<nvml::Counter>(device.nvml.get_clocks_throttle_reasons);
}

void read_pace(const NvmlDevice& device, GpuState& state) {
  const nvml::Table& nvml = device.nvml;
  state.pcie = device.link(nvml.get_curr_pcie_link_generation, nvml.get_curr_pcie_link_width);
  state.slowdowns = read_slowdowns(device);
  state.sm_clock_mhz = device.number(nvml.get_clock_info, nvml::clock_sm);
  state.memory_clock_mhz = device.number(nvml.get_clock_info, nvml::clock_memory);
  if (const auto level = device.ask<int>(nvml.get_performance_state); level && *level <= 15) {
    state.performance_state = level;
  }
  state.temperature_c = device.number(nvml.get_temperature, nvml::sensor_gpu);
  state.power_w = device.watts(nvml.get_power_usage);
}

}  // namespace

Monitor::Monitor(driver::Platform& platform, bool health)
    : platform_(platform), health_(health), error_(platform.nvml_error) {
  if (!error_.empty()) return;
  const nvml::Table& nvml = platform.nvml;
  unsigned count = 0;
  driver::Result result = nvml.init_with_flags(0);
  if (result.ok()) result = nvml.get_count(&count);
  if (!result.ok()) {
    error_ = explain_start(result);
    return;
  }
  for (unsigned index = 0; index < count; ++index) {
    nvml::Device handle = nullptr;
    nvml::PciInfo pci{};
    result = nvml.get_handle_by_index(index, &handle);
    const bool has_handle = result.ok();
    if (has_handle) result = nvml.get_pci_info(handle, &pci);
    if (result.code == nvml::error::gpu_is_lost) {
      ++lost_;
    } else if (!has_handle) {
      // A GPU that fell off the bus usually gives "unknown". One that is only hidden gives others.
      constexpr std::array faults{nvml::error::unknown, nvml::error::insufficient_power,
                                  nvml::error::interrupt_issue, nvml::error::reset_required};
      if (has(faults, result.code)) ++unanswered_;
    } else {
      const NvmlDevice device(nvml, handle);
      known_.push_back(
          {static_cast<int>(index), device, device.text(nvml.get_uuid), address_of(pci)});
    }
  }
}

int Monitor::unreachable(const std::vector<Gpu>& shown) const {
  const auto strangers = std::count_if(shown.begin(), shown.end(),
                                       [&](const Gpu& gpu) { return find(gpu) == nullptr; });
  return lost_ + std::max(0, unanswered_ - static_cast<int>(strangers));
}

const Monitor::Known* Monitor::find(const Gpu& gpu) const {
  const bool instance = gpu.uuid.starts_with("MIG-");
  for (const Known& each : known_) {
    const bool by_address = instance || each.uuid.empty();
    if (by_address ? !gpu.address.empty() && each.address == gpu.address : each.uuid == gpu.uuid) {
      return &each;
    }
  }
  return nullptr;
}

bool Monitor::is_lost(const Gpu& gpu) const {
  const Known* found = find(gpu);
  if (found == nullptr) return gpu.nvml_index && error_.empty();  // an earlier worker saw it
  // NVML answers some queries from memory; this one must reach the card.
  unsigned degrees = 0;
  return platform_.nvml.get_temperature(found->device.handle(), nvml::sensor_gpu, &degrees).code ==
         nvml::error::gpu_is_lost;
}

GpuState Monitor::state(const Gpu& gpu, Moment moment) const {
  GpuState state{.gpu = gpu.index, .moment = moment};
  const bool at_rest = moment == Moment::before || moment == Moment::after;
  state.lost = at_rest && is_lost(gpu);
  if (state.lost) return state;
  const Known* found = find(gpu);
  if (found != nullptr && (moment == Moment::peer_load || moment == Moment::watch))
    state.asleep_nvlinks = count_sleeping_links(found->device, gpu);
  if (moment == Moment::peer_load) return state;
  if (found != nullptr) read_pace(found->device, state);
  if (moment == Moment::watch) {
    state.seconds = platform_.host->uptime();
    if (found == nullptr) return state;
    read_use(found->device, *platform_.host, gpu, state);
    state.memory_temperature_c = memory_temperature_of(found->device);
    return state;
  }
  if (!state.pcie) state.pcie = current_link(*platform_.host, gpu.address);
  state.pcie_path = pcie_path(*platform_.host, gpu.address);
  if (found == nullptr || (!at_rest && moment != Moment::tensor_load)) return state;
  if (moment == Moment::before) read_use(found->device, *platform_.host, gpu, state);
  if (moment == Moment::tensor_load)
    state.fan_percent = found->device.number(platform_.nvml.get_fan_speed);
  state.active_nvlinks = count_active_links(found->device, gpu);
  state.errors = read_errors(found->device, gpu);
  state.seconds = platform_.host->uptime();
  if (health_ && at_rest) read_health(found->device, gpu, state);
  return state;
}

std::optional<std::uint64_t> Monitor::slowdowns(const Gpu& gpu) const {
  const Known* found = find(gpu);
  return found == nullptr ? std::nullopt : read_slowdowns(found->device);
}

ByteCounts Monitor::byte_counts(const Gpu& gpu) const {
  namespace field = nvml::field;
  using Field = NvmlDevice::Field;
  const Known* found = find(gpu);
  if (found == nullptr) return {};
  const NvmlDevice& device = found->device;
  const auto pcie =
      device.fields(std::array{Field{field::pcie_bytes_sent}, Field{field::pcie_bytes_received}});
  const auto nvlink = [&](unsigned in_kib, unsigned in_bytes) -> std::optional<std::uint64_t> {
    if (active_nvlinks(gpu) == 0) return std::nullopt;
    if (const auto count = device.field(in_kib, nvml::all_links)) return kib(*count).count;
    return device.over_links(gpu, in_bytes);
  };
  return {nvlink(field::nvlink_data_sent, field::nvlink5_bytes_sent),
          nvlink(field::nvlink_data_received, field::nvlink5_bytes_received), pcie[0], pcie[1]};
}

}  // namespace gpuvet::discover
