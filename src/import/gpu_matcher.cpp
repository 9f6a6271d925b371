#include "import/gpu_matcher.hpp"

#include <fmt/format.h>

#include "import/text/words.hpp"
#include "model/values/usage_error.hpp"

namespace gpuvet::importer {
namespace {

bool both_and_equal(const std::string& one, const std::string& other) {
  return !one.empty() && one == other;
}

/// A cut line leaves the start of a name, and MIG adds to its end.
bool contradict(std::string_view one, std::string_view other) {
  take(one, "NVIDIA ");
  take(other, "NVIDIA ");
  return !one.starts_with(other) && !other.starts_with(one);
}

bool could_be(const Gpu& one, const Gpu& other) {
  return !contradict(one.uuid, other.uuid) && !contradict(one.address, other.address) &&
         !contradict(one.name, other.name);
}

bool names_gpu(const std::map<int, int>& numbers, int gpu) {
  return std::any_of(numbers.begin(), numbers.end(),
                     [&](const auto& entry) { return entry.second == gpu; });
}

std::optional<unsigned> bus_of(const Gpu& gpu) {
  std::string_view rest = after(gpu.address, ":");
  return parse_number<unsigned>(take_until(rest, ":"), 16);
}

}  // namespace

std::optional<int> GpuMatcher::by_identity(const Piece& piece, const Gpu& gpu) const {
  std::vector<int> on_bus;
  const auto bus = piece.buses.find(gpu.index);
  for (const auto& [index, known] : gpus_) {
    if (both_and_equal(gpu.uuid, known.uuid)) return index;
  }
  for (const auto& [index, known] : gpus_) {
    if (bus != piece.buses.end() && bus_of(known) == bus->second) on_bus.push_back(index);
    if (!both_and_equal(gpu.address, known.address)) continue;
    const bool instance = gpu.uuid.starts_with("MIG") || known.uuid.starts_with("MIG");
    if (instance || piece.rough_names || could_be(gpu, known)) return index;
    throw UsageError(
        fmt::format("the input describes more than one machine: it has two different GPUs at {}; "
                    "explain each machine's files alone",
                    gpu.address));
  }
  return on_bus.size() == 1 ? std::optional(on_bus.front()) : std::nullopt;
}

std::optional<int> GpuMatcher::by_number(const Piece& piece, const Gpu& gpu,
                                         Placement& placement) const {
  const auto free = [&](int index) {
    return gpus_.contains(index) && !names_gpu(placement.numbers, index) &&
           could_be(gpu, gpus_.at(index));
  };
  const auto found = numbers_.find(piece.numbering);
  const std::map<int, int> none;
  const std::map<int, int>& numbers = found == numbers_.end() ? none : found->second;
  if (numbers.contains(gpu.index) && free(numbers.at(gpu.index))) return numbers.at(gpu.index);
  std::vector<int> candidates{gpu.index};
  // CUDA puts the fastest model first, so in a mixed machine the name is the better guide.
  for (const auto& [index, known] : gpus_) {
    if (!gpu.name.empty() && !known.name.empty()) candidates.push_back(index);
  }
  for (const int index : candidates) {
    if (!free(index) || names_gpu(numbers, index)) continue;
    placement.guessed = gpus_.size() > 1;
    return index;
  }
  return std::nullopt;
}

GpuMatcher::Placement GpuMatcher::place(const Piece& piece) {
  Placement placement;
  for (const auto& [number, gpu] : piece.gpus) {
    const auto index = by_identity(piece, gpu);
    if (index && !names_gpu(placement.numbers, *index)) placement.numbers[number] = *index;
  }
  for (const auto& [number, gpu] : piece.gpus) {
    if (placement.numbers.contains(number)) continue;
    if (const auto index = by_number(piece, gpu, placement)) placement.numbers[number] = *index;
  }
  for (const auto& [number, gpu] : piece.gpus) {
    if (!placement.numbers.contains(number)) {
      int index = gpus_.contains(number) ? 0 : number;
      while (gpus_.contains(index)) ++index;
      placement.numbers[number] = index;
      gpus_[index] = gpu;
      gpus_[index].index = gpus_[index].state.gpu = index;
      check_limit(gpus_.size(), most_gpus, "GPUs");
    }
    numbers_[piece.numbering].try_emplace(number, placement.numbers[number]);
    if (gpu.nvml_index)
      numbers_[Numbering::smi].try_emplace(*gpu.nvml_index, placement.numbers[number]);
  }
  return placement;
}

}  // namespace gpuvet::importer
