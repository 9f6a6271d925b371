// The simulator's stand-ins for this check's kernels.

#include <bit>

#include "sim/kernel_access.hpp"

namespace gpuvet::sim {

Operation twin_of(const Launch& launch, const kernels::AddArgs& args) {
  const Count words = words_covered(launch, args.words);
  return bulk(launch, words, {{args.left}, {args.right}, {args.sum, true}}, [=] {
    const Input left(launch, args.left, words);
    const Input right(launch, args.right, words);
    output(launch, args.sum, words, [&](std::span<Word> sum) {
      std::transform(
          left.words().begin(), left.words().end(), right.words().begin(), sum.begin(),
          [](Word a, Word b) {
            return std::bit_cast<Word>(std::bit_cast<float>(a) + std::bit_cast<float>(b));
          });
      if (launch.world->hardware.card(launch.gpu).has_fault(GpuFault::wrong_sum)) {
        launch.world->memory.flip_a_bit(std::as_writable_bytes(sum));
      }
    });
  });
}

}  // namespace gpuvet::sim
