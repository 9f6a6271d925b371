#pragma once

// What the twins of kernels are made of: their reads and writes, and the time that they take.

#include "sim/twins.hpp"

namespace gpuvet::sim {

using kernels::Count;
using kernels::Tally;
using kernels::Word;

constexpr Seconds launch_time{2.4e-6};
constexpr std::size_t cell_bytes = kernels::cell_words * sizeof(Word);

/// More than any memory holds, in place of a product that would overflow.
inline Bytes size_of(Count count, std::size_t each) {
  return Bytes{std::min(count, 1ULL << 56U)} * each;
}

/// Faults as a kernel would, for memory that is out of its reach or misaligned.
Extent touch(const Launch& launch, cu::Address address, Bytes size, std::size_t alignment);

/// A kernel's own small results, which it updates in place.
template <class Item>
std::span<Item> items_at(const Launch& launch, cu::Address address, Count count = 1) {
  if (count == 0) return {};
  const Extent extent = touch(launch, address, size_of(count, sizeof(Item)), alignof(Item));
  return {reinterpret_cast<Item*>(extent.bytes().data()), count};
}

/// The words at an address, as they arrive at the kernel.
class Input {
 public:
  Input(const Launch& launch, cu::Address address, Count count,
        std::size_t alignment = cell_bytes) {
    if (count == 0) return;
    const Extent extent = touch(launch, address, size_of(count, sizeof(Word)), alignment);
    const auto bytes = launch.world->memory.read(extent, launch.gpu, scratch_);
    words_ = {reinterpret_cast<const Word*>(bytes.data()), count};
  }

  std::span<const Word> words() const { return words_; }

 private:
  std::vector<std::byte> scratch_;
  std::span<const Word> words_;
};

template <class Produce>
void output(const Launch& launch, cu::Address address, Count count, Produce produce) {
  if (count == 0) return;
  const Extent extent = touch(launch, address, size_of(count, sizeof(Word)), cell_bytes);
  launch.world->memory.write(extent, launch.gpu, [&](std::span<std::byte> bytes) {
    produce(std::span(reinterpret_cast<Word*>(bytes.data()), count));
  });
}

struct Access {
  cu::Address address;
  bool writes = false;
};

Route route_of(const Launch& launch, std::initializer_list<Access> accesses);

/// A kernel whose time is that of moving `words` at each of `accesses`.
Operation bulk(const Launch& launch, Count words, std::initializer_list<Access> accesses,
               std::function<void()> effect);
/// Small kernels take their true time, whatever the machine's scale.
Operation small(const Launch& launch, Route route, Seconds time, std::function<void()> effect);

Count words_covered(const Launch& launch, Count words, Count cells_per_thread = 1);
/// How long the grid takes when each block stays for so many cycles.
Seconds grid_time(const Launch& launch, double cycles);

void file_mismatch(Tally& tally, Count key);
void file_tally(const Launch& launch, cu::Address address, const Tally& found);

}  // namespace gpuvet::sim
