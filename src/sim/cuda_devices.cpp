// CUDA: starting, and what it says of its devices and its errors.

#include <cstdlib>

#include "model/values/text.hpp"
#include "sim/calls.hpp"
#include "sim/pci_bus.hpp"
#include "sim/twins.hpp"

namespace gpuvet::cu::simulated {
namespace {

struct ErrorWords {
  int code;
  const char* name;
  const char* meaning;
};

constexpr auto error_words = std::to_array<ErrorWords>({
    {0, "CUDA_SUCCESS", "no error"},
    {1, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {2, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {3, "CUDA_ERROR_NOT_INITIALIZED", "the driver has not been initialised"},
    {35, "CUDA_ERROR_INSUFFICIENT_DRIVER", "the driver is older than the runtime"},
    {46, "CUDA_ERROR_DEVICE_UNAVAILABLE", "the device is busy or unavailable"},
    {100, "CUDA_ERROR_NO_DEVICE", "no CUDA device was found"},
    {101, "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal"},
    {200, "CUDA_ERROR_INVALID_IMAGE", "the kernel image is invalid"},
    {201, "CUDA_ERROR_INVALID_CONTEXT", "invalid context"},
    {209, "CUDA_ERROR_NO_BINARY_FOR_GPU", "no kernel image suits the device"},
    {214, "CUDA_ERROR_ECC_UNCORRECTABLE", "uncorrectable ECC error"},
    {217, "CUDA_ERROR_PEER_ACCESS_UNSUPPORTED", "these devices have no peer access"},
    {222, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "the PTX is newer than the driver"},
    {400, "CUDA_ERROR_INVALID_HANDLE", "invalid handle"},
    {500, "CUDA_ERROR_NOT_FOUND", "symbol not found"},
    {600, "CUDA_ERROR_NOT_READY", "not ready"},
    {700, "CUDA_ERROR_ILLEGAL_ADDRESS", "illegal memory access"},
    {701, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", "the launch needs too many resources"},
    {704, "CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED", "peer access is already enabled"},
    {705, "CUDA_ERROR_PEER_ACCESS_NOT_ENABLED", "peer access is not enabled"},
    {709, "CUDA_ERROR_CONTEXT_IS_DESTROYED", "the context is destroyed"},
    {711, "CUDA_ERROR_TOO_MANY_PEERS", "too many peers"},
    {712, "CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED", "the range is already registered"},
    {713, "CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED", "the range is not registered"},
    {716, "CUDA_ERROR_MISALIGNED_ADDRESS", "misaligned address"},
    {719, "CUDA_ERROR_LAUNCH_FAILED", "unspecified launch failure"},
    {801, "CUDA_ERROR_NOT_SUPPORTED", "not supported"},
    {802, "CUDA_ERROR_SYSTEM_NOT_READY", "the system is not ready"},
    {803, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "the display driver and CUDA's do not match"},
    {804, "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE", "no forward compatibility on this device"},
    {999, "CUDA_ERROR_UNKNOWN", "unknown error"},
});

int give_words(int code, const char* ErrorWords::*which, const char** text) {
  give(text, nullptr);
  for (const ErrorWords& words : error_words) {
    if (words.code == code) return give(text, words.*which);
  }
  return error::invalid_value;
}

/// The GPU that an index or the unique start of a UUID names.
std::optional<int> gpu_listed(std::string_view entry, const std::vector<int>& gpus) {
  if (const auto index = parse_number<std::size_t>(entry)) {
    return *index < gpus.size() ? std::optional(gpus[*index]) : std::nullopt;
  }
  std::vector<int> matches;
  for (const int gpu : gpus) {
    if (entry.starts_with("GPU-") && sim::uuid_text(gpu).starts_with(entry)) matches.push_back(gpu);
  }
  return matches.size() == 1 ? std::optional(matches.front()) : std::nullopt;
}

std::vector<int> visible_among(std::vector<int> gpus) {
  const char* const list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) return gpus;
  std::vector<int> visible;
  for (const std::string_view entry : split(list, ',')) {
    const auto gpu = gpu_listed(trim(entry), gpus);
    if (!gpu) break;
    require(!has(visible, *gpu), error::invalid_device);
    visible.push_back(*gpu);
  }
  return visible;
}

int give_cut_text(char* place, int length, const std::string& text) {
  require(place != nullptr && length > 0, error::invalid_value);
  place[text.copy(place, static_cast<std::size_t>(length) - 1)] = '\0';
  return 0;
}

}  // namespace

int init(World& world, unsigned flags) {
  require(flags == 0, error::invalid_value);
  if (world.hardware.init_error != 0) return world.hardware.init_error;
  if (world.cuda_gpus.empty()) world.cuda_gpus = visible_among(world.hardware.driven());
  return world.cuda_gpus.empty() ? error::no_device : world.sticky_error;
}

int driver_get_version(World& world, int* version) {
  return give(version, world.hardware.plan.cuda);
}

int get_error_name(World& /*world*/, int code, const char** text) {
  return give_words(code, &ErrorWords::name, text);
}

int get_error_string(World& /*world*/, int code, const char** text) {
  return give_words(code, &ErrorWords::meaning, text);
}

int device_get_count(World& world, int* count) { return give(count, world.cuda_gpus.size()); }

int device_get(World& world, Device* device, int ordinal) {
  gpu_behind(world, ordinal);
  return give(device, ordinal);
}

int gpu_behind(const World& world, Device device) {
  require(device >= 0 && device < std::ssize(world.cuda_gpus), error::invalid_device);
  return world.cuda_gpus[static_cast<std::size_t>(device)];
}

int device_get_name(World& world, char* name, int length, Device device) {
  gpu_behind(world, device);
  return give_cut_text(name, length, world.hardware.plan.gpu.name);
}

int device_get_uuid(World& world, Uuid* uuid, Device device) {
  return give(uuid, sim::uuid_of(gpu_behind(world, device)));
}

int device_get_uuid_v2(World& world, Uuid* uuid, Device device) {
  return device_get_uuid(world, uuid, device);
}

int device_get_pci_bus_id(World& world, char* text, int length, Device device) {
  return give_cut_text(text, length, sim::gpu_address(gpu_behind(world, device)).upper_case(4));
}

int device_total_mem(World& world, std::size_t* bytes, Device device) {
  gpu_behind(world, device);
  return give(bytes, world.hardware.usable_memory().count);
}

int device_get_attribute(World& world, int* value, int which, Device device) {
  gpu_behind(world, device);
  const sim::GpuBlueprint& gpu = world.hardware.plan.gpu;
  const auto answers = std::to_array<std::pair<int, std::int64_t>>({
      {attribute::max_threads_per_block, sim::most_threads},
      {attribute::max_block_x, sim::largest_block.x},
      {attribute::max_block_x + 1, sim::largest_block.y},
      {attribute::max_block_x + 2, sim::largest_block.z},
      {attribute::max_grid_x, sim::largest_grid.x},
      {attribute::max_grid_x + 1, sim::largest_grid.y},
      {attribute::max_grid_x + 2, sim::largest_grid.z},
      {attribute::clock_khz, gpu.clock_mhz * 1000},
      {attribute::multiprocessors, gpu.sms},
      {attribute::integrated, 0},
      {attribute::dma_buf_supported, gpu.graphics ? 0 : 1},

      {attribute::compute_mode, 0},
      {attribute::ecc_enabled, gpu.ecc ? 1 : 0},
      {attribute::memory_clock_khz, gpu.memory_clock_mhz * 1000},
      {attribute::memory_bus_bits, gpu.bus_bits},
      {attribute::l2_cache_bytes, gpu.l2_mib * 1024 * 1024},
      {attribute::max_threads_per_multiprocessor, gpu.threads_per_sm},
      {attribute::max_shared_bytes_opt_in, static_cast<int>(sim::most_shared_memory(gpu).count)},
      {attribute::capability_major, gpu.capability / 10},
      {attribute::capability_minor, gpu.capability % 10},
      {attribute::uses_host_page_tables, world.hardware.plan.pcie.c2c_links > 0 ? 1 : 0},
  });
  for (const auto& [known, answer] : answers) {
    if (known == which) return give(value, answer);
  }
  return error::invalid_value;
}

int device_can_access_peer(World& world, int* can, Device device, Device peer) {
  return give(can, world.hardware.peer_access(gpu_behind(world, device), gpu_behind(world, peer)));
}

}  // namespace gpuvet::cu::simulated
