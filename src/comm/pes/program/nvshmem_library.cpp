#include "comm/pes/program/nvshmem_library.hpp"

#include <fmt/format.h>
#include <nvshmem.h>
#include <nvshmemx.h>

#include <bit>

#include "comm/pes/pe/executor.hpp"
#include "comm/pes/team.hpp"

namespace gpuvet::pes {
namespace {

/// The runtime's error numbers are the driver's.
void check(cudaError_t error, const char* call, driver::Here where = driver::Here()) {
  if (error == cudaSuccess) return;
  throw PeError(
      {.code = error,
       .call = call,
       .where = where.text(),
       .message = fmt::format("{}: {}", cudaGetErrorName(error), cudaGetErrorString(error))});
}

void require(bool met, const char* call, const std::string& otherwise) {
  if (!met) throw PeError({.kind = FailureKind::message, .call = call, .message = otherwise});
}

cudaStream_t runtime(cu::Stream stream) { return reinterpret_cast<cudaStream_t>(stream); }

int* as_int(char* address) { return reinterpret_cast<int*>(address); }
const int* as_int(const char* address) { return reinterpret_cast<const int*>(address); }

/// A get of one `int` returns it to the host. It is checked where all other data is.
void store(char* to, int value, cudaStream_t stream) {
  check(cudaMemcpyAsync(to, &value, sizeof value, cudaMemcpyHostToDevice, stream),
        "cudaMemcpyAsync");
}

/// The last bytes of what a flagged put sends.
std::uint64_t signal_of(const Call& call) {
  const Bytes start = call.source + call.at.size - signal_size;
  return std::bit_cast<std::uint64_t>(
      std::array{pattern_value(call.seed, start), pattern_value(call.seed, start + word_size)});
}

void from_host(const device::Transfer& each, const Call& call, cudaStream_t stream) {
  const auto [to, from, bytes, peer, put] = each;
  const Form form = call.form;
  if (form == Form::integer) {
    put ? nvshmem_int_p(as_int(to), call.value, peer)
        : store(to, nvshmem_int_g(as_int(from), peer), stream);
  } else if (form == Form::blocking) {
    (put ? nvshmem_putmem : nvshmem_getmem)(to, from, bytes, peer);
  } else if (form == Form::non_blocking) {
    (put ? nvshmem_putmem_nbi : nvshmem_getmem_nbi)(to, from, bytes, peer);
  } else {
    const std::size_t data = bytes - signal_size.count;
    nvshmem_putmem_nbi(to, from, data, peer);
    nvshmem_fence();
    nvshmem_uint64_p(reinterpret_cast<std::uint64_t*>(to + data), signal_of(call), peer);
  }
}

void on_stream(const device::Transfer& each, const Call& call, cudaStream_t stream) {
  const auto [to, from, bytes, peer, put] = each;
  if (call.form == Form::integer) {
    return put ? nvshmemx_int_p_on_stream(as_int(to), call.value, peer, stream)
               : store(to, nvshmemx_int_g_on_stream(as_int(from), peer, stream), stream);
  }
  const auto move = call.form == Form::blocking
                        ? (put ? nvshmemx_putmem_on_stream : nvshmemx_getmem_on_stream)
                        : (put ? nvshmemx_putmem_nbi_on_stream : nvshmemx_getmem_nbi_on_stream);
  const std::size_t piece = call.piece == Bytes{} ? bytes : call.piece.count;
  for (std::size_t at = 0; at < bytes; at += piece)
    move(to + at, from + at, std::min(piece, bytes - at), peer, stream);
}

device::Pieces pieces_of(const Call& call) {
  constexpr std::array threads{1U, 32U, 0U};
  return {call.piece.count, threads.at(static_cast<std::size_t>(call.scope)),
          call.form == Form::blocking, call.serial};
}

device::Atomics atomics_of(const Call& call, char* memory) {
  const auto word_at = [&](Bytes offset) {
    return reinterpret_cast<unsigned*>(memory + offset.count);
  };
  return {.operation = static_cast<device::Atomic>(static_cast<int>(call.form) -
                                                   static_cast<int>(Form::add)),
          .word = word_at(call.at.start),
          .fetched_sum = word_at(call.source),
          .addend = call.form == Form::add ? static_cast<unsigned>(call.value) : 0,
          .count = static_cast<unsigned>(call.count),
          .peer = call.peer,
          .serial = call.serial};
}

}  // namespace

std::string nvshmem_versions() {
  int major = 0;
  int minor = 0;
  int patch = 0;
  nvshmemx_vendor_get_version_info(&major, &minor, &patch);
  return fmt::format("built for NVSHMEM {}.{}.{}, running with {}.{}.{}",
                     NVSHMEM_VENDOR_MAJOR_VERSION, NVSHMEM_VENDOR_MINOR_VERSION,
                     NVSHMEM_VENDOR_PATCH_VERSION, major, minor, patch);
}

std::string NvshmemLibrary::prepare(Bytes heap) const {
  setenv("NVSHMEM_SYMMETRIC_SIZE", std::to_string((heap + mib(32)).count).c_str(), 0);
  if (place_.pe != 0) return {};
  nvshmemx_uniqueid_t id = NVSHMEMX_UNIQUEID_INITIALIZER;
  require(nvshmemx_get_uniqueid(&id) == 0, "nvshmemx_get_uniqueid", "NVSHMEM gave no unique ID");
  return {reinterpret_cast<const char*>(&id), sizeof id};
}

Identity NvshmemLibrary::init(driver::Context& context, cu::Stream stream) {
  stream_ = stream;
  watch_stream_ = context.make_stream();
  given_up_ = context.allocate(word_size);
  check(given_up_ ? device::load_kernels() : cudaErrorMemoryAllocation, "cudaFuncGetAttributes");
  check(cudaMemsetAsync(patience().given_up, 0, sizeof(int), runtime(stream)), "cudaMemsetAsync");

  static nvshmemx_uniqueid_t id;  // NVSHMEM keeps a pointer to it
  id_.copy(reinterpret_cast<char*>(&id), sizeof id);
  nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
  nvshmemx_set_attr_uniqueid_args(place_.pe, place_.count, &id, &attributes);
  nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attributes);
  // That call returns 0 even when NVSHMEM could not set the GPU up.
  const int status = nvshmemx_init_status();
  require(status >= NVSHMEM_STATUS_IS_INITIALIZED, "nvshmemx_init_attr",
          fmt::format("NVSHMEM did not start (status {})", status));
  return {nvshmem_my_pe(), nvshmem_n_pes()};
}

cu::Address NvshmemLibrary::allocate(Bytes size) {
  memory_ = static_cast<char*>(nvshmem_malloc(size.count));
  return reinterpret_cast<cu::Address>(memory_);
}

void NvshmemLibrary::release() { nvshmem_free(std::exchange(memory_, nullptr)); }

void NvshmemLibrary::finalize() { nvshmem_finalize(); }

void NvshmemLibrary::transfer(const Call& call) {
  const device::Transfer each{memory_ + call.at.start.count, memory_ + call.source.count,
                              call.at.size.count, call.peer, call.way == Way::put};
  if (call.origin == Origin::host) return from_host(each, call, runtime(stream_));
  if (call.origin == Origin::stream) return on_stream(each, call, runtime(stream_));
  from_kernel(each, call);
  check(cudaGetLastError(), "cudaLaunchKernel");
}

void NvshmemLibrary::from_kernel(const device::Transfer& each, const Call& call) {
  cudaStream_t stream = runtime(stream_);
  switch (call.form) {
    case Form::integer:
      return device::move_int(each, call.value, stream);
    case Form::blocking:
    case Form::non_blocking:
      return device::move_bytes(each, pieces_of(call), stream);
    case Form::flagged:
    case Form::signalled:
      return device::put_flagged(each, call.form == Form::signalled, stream);
    case Form::word_by_word:
      return device::put_word_by_word(each, call.seed, stream);
    case Form::to_all:
      return device::put_to_all(each, static_cast<unsigned>(place_.count), stream);
    case Form::ping:
      return device::ping_pong(each, patience(), stream);
    case Form::add:
    case Form::fetch_add:
    case Form::compare_swap:
      return device::run_atomics(atomics_of(call, memory_), stream);
  }
}

device::Patience NvshmemLibrary::patience() const {
  const auto timeout = std::chrono::duration_cast<std::chrono::nanoseconds>(longest_watch_);
  return {static_cast<unsigned long long>(timeout.count()),
          reinterpret_cast<int*>(given_up_.get())};
}

void NvshmemLibrary::quiet(Origin origin) {
  if (origin == Origin::host) return nvshmem_quiet();
  if (origin == Origin::stream) return nvshmemx_quiet_on_stream(runtime(stream_));
  device::quiet(runtime(stream_));
  check(cudaGetLastError(), "cudaLaunchKernel");
}

void NvshmemLibrary::barrier(Origin origin) {
  origin == Origin::host ? nvshmem_barrier_all() : nvshmemx_barrier_all_on_stream(runtime(stream_));
}

void NvshmemLibrary::watch(const Call& call) {
  cudaStream_t stream = runtime(watch_stream_.get());
  const auto pes = static_cast<unsigned>(place_.count);
  device::watch({.slots = memory_ + call.around.start.count,
                 .witness = memory_ + call.at.start.count,
                 .slot_bytes = call.at.size.count,
                 .per_pe = static_cast<unsigned>(call.around.size.count / call.at.size.count) / pes,
                 .pes = pes,
                 .first_word = call.around.start.count / word_size.count,
                 .backdrop = call.backdrop,
                 .patience = patience()},
                stream);
  check(cudaGetLastError(), "cudaLaunchKernel");
}

void NvshmemLibrary::echo(const Call& call) {
  device::ping_pong({memory_ + call.at.start.count, nullptr, call.at.size.count, call.peer, true},
                    patience(), runtime(watch_stream_.get()));
  check(cudaGetLastError(), "cudaLaunchKernel");
}

int NvshmemLibrary::end_watch() {
  cudaStream_t stream = runtime(watch_stream_.get());
  int count = 0;
  check(cudaMemcpyAsync(&count, patience().given_up, sizeof count, cudaMemcpyDeviceToHost, stream),
        "cudaMemcpyAsync");
  check(cudaMemsetAsync(patience().given_up, 0, sizeof count, stream), "cudaMemsetAsync");
  check(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
  return count;
}

}  // namespace gpuvet::pes
