#include <nvshmem.h>
#include <nvshmemx.h>

#include <cuda/std/chrono>

#include "comm/pes/program/device_calls.hpp"
#include "kernels/pattern.hpp"

namespace gpuvet::pes::device {
namespace {

using kernels::Fill;
using kernels::Word;

/// Small blocks with one 16-byte cell a thread keep up with a local copy on both the H100 and the
/// H200. Blocks of 512 lose 6% on the H200.
constexpr unsigned threads = 128;
constexpr size_t piece_bytes = threads * 16;

__global__ void int_kernel(Transfer transfer, int value) {
  int* const to = reinterpret_cast<int*>(transfer.to);
  if (transfer.put) {
    nvshmem_int_p(to, value, transfer.peer);
  } else {
    *to = nvshmem_int_g(reinterpret_cast<const int*>(transfer.from), transfer.peer);
  }
}

template <bool put, bool blocking>
__global__ void bytes_kernel(Transfer transfer) {
  const size_t start = blockIdx.x * piece_bytes;
  const size_t bytes = min(size_t{piece_bytes}, transfer.bytes - start);
  char* const to = transfer.to + start;
  const char* const from = transfer.from + start;
  if constexpr (put && blocking) nvshmemx_putmem_block(to, from, bytes, transfer.peer);
  if constexpr (put && !blocking) nvshmemx_putmem_nbi_block(to, from, bytes, transfer.peer);
  if constexpr (!put && blocking) nvshmemx_getmem_block(to, from, bytes, transfer.peer);
  if constexpr (!put && !blocking) nvshmemx_getmem_nbi_block(to, from, bytes, transfer.peer);
}

__global__ void flagged_kernel(Transfer transfer) {
  const size_t data = transfer.bytes - sizeof(uint64_t);
  nvshmemx_putmem_nbi_block(transfer.to, transfer.from, data, transfer.peer);
  __syncthreads();
  if (threadIdx.x != 0) return;
  nvshmem_fence();
  nvshmemx_signal_op(reinterpret_cast<uint64_t*>(transfer.to + data),
                     *reinterpret_cast<const uint64_t*>(transfer.from + data), NVSHMEM_SIGNAL_SET,
                     transfer.peer);
}

__global__ void word_by_word_kernel(Transfer transfer, Word seed) {
  for (Word i = 0; i < transfer.bytes / sizeof(Word); ++i) {
    nvshmem_uint_p(reinterpret_cast<Word*>(transfer.to) + i,
                   kernels::pattern_word<Fill::bits>(i, 0, seed), transfer.peer);
    nvshmem_quiet();
  }
}

__global__ void quiet_kernel() { nvshmem_quiet(); }

/// One block a slot.
__global__ void watch_kernel(Watch what) {
  if (what.pes > 1 && blockIdx.y == nvshmem_my_pe()) return;
  const size_t words = what.slot_bytes / sizeof(Word);
  const size_t first = (blockIdx.y * what.per_pe + blockIdx.x) * words;
  Word* const slot = reinterpret_cast<Word*>(what.slots) + first;
  if (threadIdx.x == 0) {
    using Clock = cuda::std::chrono::system_clock;
    const auto deadline = Clock::now() + cuda::std::chrono::nanoseconds(what.timeout_ns);
    const auto backdrop = [&](size_t word) {
      return uint64_t{
          kernels::pattern_word<Fill::bits>(what.first_word + first + word, 0, what.backdrop)};
    };
    const uint64_t unset = backdrop(words - 2) | backdrop(words - 1) << 32;
    auto* const signal = reinterpret_cast<uint64_t*>(slot + words - 2);
    // An adapter's writes can reach the GPU in any order. NVSHMEM's test and wait calls make those
    // before the signal visible, and polling the memory would not. A test can also give up.
    bool signalled = false;
    do {
      signalled = nvshmem_uint64_test(signal, NVSHMEM_CMP_NE, unset) != 0;
    } while (!signalled && Clock::now() < deadline);
    if (!signalled) atomicAdd(what.given_up, 1);
  }
  __syncthreads();
  // Backwards, since the end of the data was sent last and is the likeliest to be late.
  Word* const witness = reinterpret_cast<Word*>(what.witness) + first;
  for (size_t i = 1 + threadIdx.x; i <= words; i += blockDim.x) {
    witness[words - i] = static_cast<const volatile Word*>(slot)[words - i];
  }
}

template <bool blocking>
void move_bytes(Transfer transfer, cudaStream_t stream) {
  const unsigned blocks = (transfer.bytes + piece_bytes - 1) / piece_bytes;
  const auto kernel = transfer.put ? bytes_kernel<true, blocking> : bytes_kernel<false, blocking>;
  kernel<<<blocks, threads, 0, stream>>>(transfer);
}

template <class... Kernels>
cudaError_t load(Kernels... each) {
  cudaFuncAttributes unused;
  cudaError_t error = cudaSuccess;
  (void)(((error = cudaFuncGetAttributes(&unused, each)) == cudaSuccess) && ...);
  return error;
}

}  // namespace

cudaError_t load_kernels() {
  return load(int_kernel, bytes_kernel<true, true>, bytes_kernel<true, false>,
              bytes_kernel<false, true>, bytes_kernel<false, false>, flagged_kernel,
              word_by_word_kernel, quiet_kernel, watch_kernel);
}

void move_int(Transfer transfer, int value, cudaStream_t stream) {
  int_kernel<<<1, 1, 0, stream>>>(transfer, value);
}

void move_blocking(Transfer transfer, cudaStream_t stream) { move_bytes<true>(transfer, stream); }

void move_non_blocking(Transfer transfer, cudaStream_t stream) {
  move_bytes<false>(transfer, stream);
}

void put_flagged(Transfer transfer, cudaStream_t stream) {
  flagged_kernel<<<1, threads, 0, stream>>>(transfer);
}

void put_word_by_word(Transfer transfer, unsigned seed, cudaStream_t stream) {
  word_by_word_kernel<<<1, 1, 0, stream>>>(transfer, seed);
}

void quiet(cudaStream_t stream) { quiet_kernel<<<1, 1, 0, stream>>>(); }

void watch(Watch what, cudaStream_t stream) {
  // Small blocks, so that all are resident at once and still leave room for the PE's own puts.
  watch_kernel<<<dim3(what.per_pe, what.pes), 64, 0, stream>>>(what);
}

}  // namespace gpuvet::pes::device
