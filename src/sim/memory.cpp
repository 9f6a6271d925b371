#include "sim/memory.hpp"

#include <unistd.h>

#include <cstring>

namespace gpuvet::sim {
namespace {

constexpr Bytes granule{256};
constexpr Bytes cell{16};
/// The address line that an aliased cell ignores.
constexpr cu::Address alias_line = 1024;

/// Far above any host pointer, so that a host that follows a device pointer crashes.
cu::Address arena_base(int gpu) { return (0x100ULL + static_cast<unsigned>(gpu)) << 48U; }

/// A full-size machine has more memory than the computer that simulates it.
Bytes storage_limit() {
  return Bytes{static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE))} / 2;
}

}  // namespace

Memory::Memory(const Hardware& hardware, std::uint64_t scale, std::uint64_t seed)
    : hardware_(hardware), scale_(scale), random_(seed) {
  for (int gpu = 0; gpu < hardware.plan.count; ++gpu) {
    const double depth = std::uniform_real_distribution(0.2, 0.9)(random_);
    arenas_.push_back(
        {.bad_cell = arena_base(gpu) + total().share(depth).rounded_down(cell).count});
  }
}

Bytes Memory::held(int gpu) const {
  return arena(gpu).allocated * scale_ +
         context_memory * static_cast<std::uint64_t>(arena(gpu).contexts);
}

Bytes Memory::available(int gpu) const {
  const Bytes usable = hardware_.usable_memory();
  const Bytes used = std::min(usable, hardware_.memory_taken(gpu) + held(gpu));
  return ((usable - used) / scale_).rounded_down(granule);
}

std::unique_ptr<std::byte, FreeStorage> Memory::junk(Bytes size) const {
  static const Bytes limit = storage_limit();
  if (stored_ + size > limit) return nullptr;
  const Bytes rounded = size.rounded_up(granule);
  std::unique_ptr<std::byte, FreeStorage> storage(
      static_cast<std::byte*>(std::aligned_alloc(granule.count, rounded.count)));
  // The rest of a huge block stays untouched, and so takes no memory until it is used.
  if (storage) std::memset(storage.get(), 0xA5, std::min(rounded, mib(16)).count);
  return storage;
}

Block* Memory::allocate(int gpu, Bytes size) {
  if (size > available(gpu)) return nullptr;
  const Bytes rounded = size.rounded_up(granule);
  if (hardware_.card(gpu).has_fault(GpuFault::low_memory) &&
      arena(gpu).allocated + rounded > gib(2) / scale_) {
    return nullptr;
  }
  cu::Address address = arena_base(gpu);
  for (auto next = blocks_.lower_bound(address);
       next != blocks_.end() && next->first < address + rounded.count; ++next) {
    address = next->first + next->second.size.rounded_up(granule).count;
  }
  if (address + rounded.count > arena_base(gpu) + total().count) return nullptr;
  auto storage = junk(size);
  if (!storage) return nullptr;
  arena(gpu).allocated = arena(gpu).allocated + rounded;
  stored_ = stored_ + size;
  Block& block = blocks_[address];
  block = {.address = address, .size = size, .gpu = gpu, .data = storage.get()};
  block.storage = std::move(storage);
  return &block;
}

Block* Memory::allocate_pinned(Bytes size) {
  auto storage = junk(std::min(size, gib(1U << 20U)));
  Block* const block = storage ? pin(storage.get(), size) : nullptr;
  if (block == nullptr) return nullptr;
  block->storage = std::move(storage);
  stored_ = stored_ + size;
  return block;
}

Block* Memory::pin(std::byte* data, Bytes size) {
  const HostBlueprint& host = hardware_.plan.host;
  const int limit_mib = host.pinned_mib > 0 ? host.pinned_mib : host.memory_gib * 1024;
  if (size > mib(static_cast<std::uint64_t>(limit_mib)) / scale_ - pinned_) return nullptr;
  pinned_ = pinned_ + size;
  Block& block = blocks_[address_of(data)];
  block = {.address = address_of(data), .size = size, .data = data};
  return &block;
}

void Memory::release(cu::Address address) {
  const Block& block = blocks_.at(address);
  if (block.storage) stored_ = stored_ - block.size;
  if (block.gpu == no_gpu) {
    pinned_ = pinned_ - block.size;
  } else {
    arena(block.gpu).allocated = arena(block.gpu).allocated - block.size.rounded_up(granule);
  }
  blocks_.erase(address);
}

std::optional<Extent> Memory::find(cu::Address address, Bytes size) {
  const auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin()) return std::nullopt;
  Block& block = std::prev(after)->second;
  const Bytes offset{address - block.address};
  if (offset >= block.size || size > block.size - offset) return std::nullopt;
  return Extent{&block, offset.count, size.count};
}

bool Memory::overlaps(cu::Address address, Bytes size) const {
  const auto after = blocks_.lower_bound(address + size.count);
  if (after == blocks_.begin()) return false;
  const Block& block = std::prev(after)->second;
  return block.address + block.size.count > address;
}

std::span<const std::byte> Memory::read(const Extent& extent, int reader,
                                        std::vector<std::byte>& scratch) {
  std::span<const std::byte> bytes = extent.bytes();
  if (const auto ghost = extent.block->ghosts.find(reader); ghost != extent.block->ghosts.end()) {
    bytes = std::span(ghost->second).subspan(extent.offset, extent.size);
  }
  if (!hardware_.path(extent.block->gpu, reader).flips) return bytes;
  scratch.assign(bytes.begin(), bytes.end());
  flip_a_bit(scratch);
  return scratch;
}

void Memory::write(const Extent& extent, int writer,
                   const std::function<void(std::span<std::byte>)>& produce) {
  Block& block = *extent.block;
  const PathFaults faults = hardware_.path(writer, block.gpu);
  if (faults.loses_writes) {
    auto& ghost =
        block.ghosts.try_emplace(writer, block.data, block.data + block.size.count).first->second;
    return produce(std::span(ghost).subspan(extent.offset, extent.size));
  }
  produce(extent.bytes());
  if (faults.flips) flip_a_bit(extent.bytes());
  if (block.gpu != no_gpu) spoil_cells(extent);
  for (auto& [gpu, ghost] : block.ghosts) {
    std::memcpy(&ghost[extent.offset], extent.bytes().data(), extent.size);
  }
}

void Memory::flip_a_bit(std::span<std::byte> bytes) {
  if (bytes.empty()) return;
  const std::size_t bit = random_() % (bytes.size() * 8);
  bytes[bit / 8] ^= std::byte{1} << (bit % 8);
}

void Memory::spoil_cells(const Extent& written) {
  const Card& card = hardware_.card(written.block->gpu);
  const cu::Address start = written.block->address + written.offset;
  const auto was_written = [&](cu::Address address) {
    return address < start + written.size && address + cell.count > start;
  };
  // Storage is whole granules, so a cell that begins in a block can be used whole.
  const auto cell_at = [&](cu::Address address) {
    const auto found = find(address, Bytes{1});
    return found ? found->bytes().data() : nullptr;
  };
  const cu::Address bad = arena(written.block->gpu).bad_cell;
  if (card.has_fault(GpuFault::aliased)) {
    const cu::Address upper = bad | alias_line;
    const cu::Address last = was_written(upper) ? upper : upper - alias_line;
    std::byte* const twin = was_written(last) ? cell_at(last ^ alias_line) : nullptr;
    const std::byte* const source = cell_at(last);
    if (twin != nullptr && source != nullptr) std::memcpy(twin, source, cell.count);
  }
  if (card.has_fault(GpuFault::stuck_bit) && was_written(bad)) {
    if (std::byte* const stuck = cell_at(bad)) *stuck |= std::byte{0x20};
  }
}

}  // namespace gpuvet::sim
