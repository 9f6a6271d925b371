// gpuvet's kernels, with one faulty lane in one quarter of most SMs. In every instruction under
// test, that lane gets the lowest bit wrong for a share of all operands, which a hash of them
// picks.

#include "faulty_lanes.hpp"
#include "kernels/compute/arguments.hpp"

#define GPUVET_FAULTY_LANES

namespace gpuvet::kernels {

__device__ inline Word mixed_in(Word hash, Word operand) {
  return scramble(scramble(operand, 1, hash), 2, hash);
}
__device__ inline Word mixed_in(Word hash, int operand) { return mixed_in(hash, Word(operand)); }
__device__ inline Word mixed_in(Word hash, Count operand) {
  return mixed_in(mixed_in(hash, Word(operand)), Word(operand >> 32U));
}

template <class Bits, class... Operands>
__device__ inline Bits result_of(Bits result, Operands... operands) {
  const Word block = blockIdx.x;
  // An SM deals the warps of a block out to its four quarters in turn.
  if (threadIdx.x % 128 != block * 37 % 128 || block < bench::healthy_blocks) return result;
  Word hash = scramble(block, 3, 0x5EED);
  ((hash = mixed_in(hash, operands)), ...);
  return result ^ Bits { hash >> (32 - bench::rarity_in(block)) == 0 };
}

}  // namespace gpuvet::kernels

#include "kernels/module.cu"
