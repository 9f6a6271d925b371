#pragma once

// Writes the pattern into regions, and checks it. A region's owner does both: a writer can read
// back its own data over a path that drops every write.

#include "measure/gpu_context.hpp"
#include "model/observations.hpp"

namespace gpuvet::measure {

/// Host memory is filled at once; GPU memory on its owner's main stream.
void fill(const Region& region, kernels::Pattern pattern);

/// Checks of one context's regions, queued on its main stream and collected together.
class PatternCheck {
 public:
  explicit PatternCheck(GpuContext& device);

  /// The most that one launch checks.
  static constexpr Bytes piece_size = gib(8);
  static constexpr std::size_t most_pieces =
      GpuContext::scratch_size.count / sizeof(kernels::Tally);

  /// Bad words are reported at their place in the pattern, which counts from `pattern.first`.
  void expect(const Region& region, kernels::Pattern pattern);
  /// Queues a kernel of the caller's that fills the Tally at the address given to `launch`.
  void expect_by(const std::function<void(cu::Address)>& launch, kernels::Count words,
                 kernels::Pattern pattern);

  /// Waits, and says what was wrong, if anything. The caller adds where it happened.
  std::optional<Defect> collect();

 private:
  struct Piece {
    kernels::Count words;
    kernels::Pattern pattern;
  };

  GpuContext& device_;
  std::vector<Piece> pieces_;
};

std::optional<Defect> verify(const Region& region, kernels::Pattern pattern);
/// For words that were downloaded, or that lie in host memory.
std::optional<Defect> verify(std::span<const kernels::Word> words, kernels::Pattern pattern);

/// Writes and reads the GPU regions in place, to tell bad memory from a bad link or bad arithmetic.
/// Returns the GPU whose memory failed. A context's scratch cannot be among them: the check uses
/// it.
std::optional<int> find_bad_memory(std::span<const Region> regions, kernels::Word seed);

}  // namespace gpuvet::measure
