#pragma once

// Kernels that stream through memory, a 16-byte cell a thread.

#include "kernels/arguments.hpp"

namespace gpuvet::kernels {

template <class T>
__device__ inline T* at(Address address) {
  return reinterpret_cast<T*>(address);
}

__device__ inline Count first_word_of_thread() {
  return (Count{blockIdx.x} * blockDim.x + threadIdx.x) * cell_words;
}

template <Fill fill>
__device__ inline Word word_at(Pattern pattern, Count word) {
  const Count index = pattern.first + word;
  return pattern_word<fill>(static_cast<Word>(index), static_cast<Word>(index >> 32U),
                            pattern.seed);
}

template <Fill fill>
__device__ inline uint4 cell_at(Pattern pattern, Count word) {
  const Count index = pattern.first + word;
  const Word low = static_cast<Word>(index);
  const Word high = static_cast<Word>(index >> 32U);
  return {pattern_word<fill>(low, high, pattern.seed),
          pattern_word<fill>(low + 1, high, pattern.seed),
          pattern_word<fill>(low + 2, high, pattern.seed),
          pattern_word<fill>(low + 3, high, pattern.seed)};
}

extern "C" __global__ void __launch_bounds__(1024) gpuvet_fill(FillArgs args) {
  with_fill(args.pattern.fill, [&](auto tag) {
    constexpr Fill fill = decltype(tag)::value;
    const Count word = first_word_of_thread();
    if (word + cell_words <= args.words) {
      at<uint4>(args.to)[word / cell_words] = cell_at<fill>(args.pattern, word);
      return;
    }
    for (Count i = word; i < args.words; ++i) at<Word>(args.to)[i] = word_at<fill>(args.pattern, i);
  });
}

extern "C" __global__ void __launch_bounds__(1024) gpuvet_copy(CopyArgs args) {
  const Count word = first_word_of_thread();
  if (word + cell_words <= args.words) {
    at<uint4>(args.to)[word / cell_words] = at<const uint4>(args.from)[word / cell_words];
    return;
  }
  for (Count i = word; i < args.words; ++i) at<Word>(args.to)[i] = at<const Word>(args.from)[i];
}

extern "C" __global__ void __launch_bounds__(512) gpuvet_relay(RelayArgs args) {
  constexpr Word in_flight = 8;
  const Count threads = Count{gridDim.x} * blockDim.x;
  const Count thread = first_word_of_thread() / cell_words;
  const Count cells = args.words / cell_words;
  for (Count first = thread; first < cells; first += threads * in_flight) {
    uint4 held[in_flight];
#pragma unroll
    for (Word i = 0; i < in_flight; ++i) {
      if (first + i * threads < cells) held[i] = at<const uint4>(args.from)[first + i * threads];
    }
#pragma unroll
    for (Word i = 0; i < in_flight; ++i) {
      if (first + i * threads < cells) at<uint4>(args.to)[first + i * threads] = held[i];
    }
  }
  for (Count i = cells * cell_words + thread; i < args.words; i += threads) {
    at<Word>(args.to)[i] = at<const Word>(args.from)[i];
  }
}

}  // namespace gpuvet::kernels
