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

/// One NVSHMEM call by `group` threads, where 0 is the whole block.
template <unsigned group, bool put, bool blocking>
__device__ void move(char* to, const char* from, size_t bytes, int peer) {
  if constexpr (group == 1) {
    put ? nvshmem_putmem(to, from, bytes, peer) : nvshmem_getmem(to, from, bytes, peer);
  } else if constexpr (group == 32) {
    put ? nvshmemx_putmem_warp(to, from, bytes, peer) : nvshmemx_getmem_warp(to, from, bytes, peer);
  } else if constexpr (blocking) {
    put ? nvshmemx_putmem_block(to, from, bytes, peer)
        : nvshmemx_getmem_block(to, from, bytes, peer);
  } else {
    put ? nvshmemx_putmem_nbi_block(to, from, bytes, peer)
        : nvshmemx_getmem_nbi_block(to, from, bytes, peer);
  }
}

/// A piece for each group.
template <unsigned group, bool put, bool blocking>
__global__ void bytes_kernel(Transfer transfer, size_t piece) {
  const size_t thread = size_t{blockIdx.x} * threads + threadIdx.x;
  const size_t start = (group == 0 ? blockIdx.x : thread / max(group, 1U)) * piece;
  if (start >= transfer.bytes) return;
  move<group, put, blocking>(transfer.to + start, transfer.from + start,
                             min(piece, transfer.bytes - start), transfer.peer);
}

/// It is launched as one group. A blocking get is complete when it returns, and a put after a
/// quiet.
template <unsigned group, bool put>
__global__ void serial_kernel(Transfer transfer, size_t piece) {
  for (size_t start = 0; start < transfer.bytes; start += piece) {
    move<group, put, true>(transfer.to + start, transfer.from + start,
                           min(piece, transfer.bytes - start), transfer.peer);
    __syncthreads();
    if (put && threadIdx.x == 0) nvshmem_quiet();
    __syncthreads();
  }
}

using BytesKernel = void (*)(Transfer, size_t);

template <bool put>
BytesKernel kernel_for(Pieces pieces) {
  if (pieces.threads == 1)
    return pieces.serial ? serial_kernel<1, put> : bytes_kernel<1, put, true>;
  if (pieces.threads == 32)
    return pieces.serial ? serial_kernel<32, put> : bytes_kernel<32, put, true>;
  if (pieces.serial) return serial_kernel<0, put>;
  return pieces.blocking ? bytes_kernel<0, put, true> : bytes_kernel<0, put, false>;
}

/// Neighbouring blocks have different peers, so that all links are busy throughout.
__global__ void to_all_kernel(Transfer transfer) {
  const unsigned pes = nvshmem_n_pes();
  const unsigned own = nvshmem_my_pe();
  const unsigned peer = (own + 1 + blockIdx.x % (pes - 1)) % pes;
  const size_t share = transfer.bytes / pes;
  const size_t start = blockIdx.x / (pes - 1) * piece_bytes;
  move<0, true, false>(transfer.to + own * share + start, transfer.from + peer * share + start,
                       min(size_t{piece_bytes}, share - start), peer);
}

__global__ void flagged_kernel(Transfer transfer, bool in_one_call) {
  const size_t data = transfer.bytes - sizeof(uint64_t);
  auto* const signal = reinterpret_cast<uint64_t*>(transfer.to + data);
  const uint64_t value = *reinterpret_cast<const uint64_t*>(transfer.from + data);
  if (in_one_call) {
    return nvshmemx_putmem_signal_nbi_block(transfer.to, transfer.from, data, signal, value,
                                            NVSHMEM_SIGNAL_SET, transfer.peer);
  }
  move<0, true, false>(transfer.to, transfer.from, data, transfer.peer);
  __syncthreads();
  if (threadIdx.x != 0) return;
  nvshmem_fence();
  nvshmemx_signal_op(signal, value, NVSHMEM_SIGNAL_SET, transfer.peer);
}

/// As nvshmem_signal_wait_until, but it can give up. An adapter's writes can reach the GPU in any
/// order. NVSHMEM's test and wait calls make those before the signal visible, and polling the
/// memory would not.
__device__ bool wait_for_signal(uint64_t* signal, int comparison, uint64_t value,
                                Patience patience) {
  using Clock = cuda::std::chrono::system_clock;
  const auto deadline = Clock::now() + cuda::std::chrono::nanoseconds(patience.timeout_ns);
  while (nvshmem_uint64_test(signal, comparison, value) == 0) {
    if (Clock::now() < deadline) continue;
    atomicAdd(patience.given_up, 1);
    return false;
  }
  return true;
}

__global__ void ping_pong_kernel(Transfer transfer, Patience patience) {
  constexpr size_t size = sizeof(uint64_t);
  const bool echoes = transfer.from == nullptr;
  auto* const signal = reinterpret_cast<uint64_t*>(transfer.to + transfer.bytes);
  for (uint64_t round = 1; round <= transfer.bytes / size; ++round) {
    const size_t at = (round - 1) * size;
    if (echoes && !wait_for_signal(signal, NVSHMEM_CMP_GE, round, patience)) return;
    nvshmem_putmem_signal(transfer.to + at, (echoes ? transfer.to : transfer.from) + at, size,
                          signal, round, NVSHMEM_SIGNAL_SET, transfer.peer);
    if (!echoes && !wait_for_signal(signal, NVSHMEM_CMP_GE, round, patience)) return;
  }
}

/// A block is one thread. The compiler would merge a warp's atomics on one word into a single one.
__global__ void atomics_kernel(Atomics what) {
  unsigned sum = 0;
  unsigned guess = 0;
  for (unsigned i = blockIdx.x; i < what.count; i += gridDim.x) {
    if (what.operation == Atomic::add) nvshmem_uint_atomic_add(what.word, what.addend, what.peer);
    if (what.operation == Atomic::fetch_add) {
      // The address seems to depend on the last result, so that one call follows another.
      sum += nvshmem_uint_atomic_fetch_add(what.word + (sum & what.addend), 1, what.peer);
    }
    if (what.operation != Atomic::compare_swap) continue;
    // After the first, a try fails only if another has succeeded since, so these are enough.
    for (unsigned tries = what.count * nvshmem_n_pes() + 2; tries > 0; --tries) {
      const unsigned found =
          nvshmem_uint_atomic_compare_swap(what.word, guess, guess + 1, what.peer);
      if (found == guess) break;
      guess = found;
    }
  }
  if (what.operation == Atomic::fetch_add) atomicAdd(what.fetched_sum, sum);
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
    const auto backdrop = [&](size_t word) {
      return uint64_t{
          kernels::pattern_word<Fill::bits>(what.first_word + first + word, 0, what.backdrop)};
    };
    const uint64_t unset = backdrop(words - 2) | backdrop(words - 1) << 32;
    wait_for_signal(reinterpret_cast<uint64_t*>(slot + words - 2), NVSHMEM_CMP_NE, unset,
                    what.patience);
  }
  __syncthreads();
  // Backwards, since the end of the data was sent last and is the likeliest to be late.
  Word* const witness = reinterpret_cast<Word*>(what.witness) + first;
  for (size_t i = 1 + threadIdx.x; i <= words; i += blockDim.x) {
    witness[words - i] = static_cast<const volatile Word*>(slot)[words - i];
  }
}

unsigned how_many(size_t whole, size_t part) { return (whole + part - 1) / part; }

template <class... Kernels>
cudaError_t load(Kernels... each) {
  cudaFuncAttributes unused;
  cudaError_t error = cudaSuccess;
  (void)(((error = cudaFuncGetAttributes(&unused, each)) == cudaSuccess) && ...);
  return error;
}

}  // namespace

cudaError_t load_kernels() {
  // The kernels for smaller groups load on first use, when no watcher runs.
  return load(int_kernel, bytes_kernel<0, true, true>, bytes_kernel<0, true, false>,
              bytes_kernel<0, false, true>, bytes_kernel<0, false, false>, flagged_kernel,
              word_by_word_kernel, quiet_kernel, watch_kernel, to_all_kernel, ping_pong_kernel,
              atomics_kernel, serial_kernel<1, false>);
}

void move_int(Transfer transfer, int value, cudaStream_t stream) {
  int_kernel<<<1, 1, 0, stream>>>(transfer, value);
}

void move_bytes(Transfer transfer, Pieces pieces, cudaStream_t stream) {
  const size_t piece = pieces.bytes == 0 ? piece_bytes : pieces.bytes;
  const unsigned group = pieces.threads == 0 ? threads : pieces.threads;
  const BytesKernel kernel = transfer.put ? kernel_for<true>(pieces) : kernel_for<false>(pieces);
  const unsigned blocks = how_many(how_many(transfer.bytes, piece), threads / group);
  kernel<<<pieces.serial ? 1 : blocks, pieces.serial ? group : threads, 0, stream>>>(transfer,
                                                                                     piece);
}

void put_flagged(Transfer transfer, bool in_one_call, cudaStream_t stream) {
  flagged_kernel<<<1, threads, 0, stream>>>(transfer, in_one_call);
}

void put_to_all(Transfer transfer, unsigned pes, cudaStream_t stream) {
  const unsigned blocks = how_many(transfer.bytes / pes, piece_bytes) * (pes - 1);
  to_all_kernel<<<blocks, threads, 0, stream>>>(transfer);
}

void ping_pong(Transfer transfer, Patience patience, cudaStream_t stream) {
  ping_pong_kernel<<<1, 1, 0, stream>>>(transfer, patience);
}

void run_atomics(Atomics what, cudaStream_t stream) {
  atomics_kernel<<<what.serial ? 1 : min(what.count, 2048U), 1, 0, stream>>>(what);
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
