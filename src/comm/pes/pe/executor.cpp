#include "comm/pes/pe/executor.hpp"

#include <bit>
#include <cstring>

#include "comm/pes/team.hpp"
#include "driver/devices.hpp"
#include "kernels/host_pattern.hpp"
#include "measure/verify.hpp"

namespace gpuvet::pes {
namespace {

using kernels::Word;

kernels::Pattern pattern_at(Seed seed, Bytes offset) {
  return {seed, kernels::Fill::bits, offset.count / word_size.count};
}

/// Writes the bytes that `Verb::fill` leaves from `offset` on, which need not be aligned.
void write_pattern(std::span<std::byte> bytes, Seed seed, Bytes offset) {
  const Bytes start = offset.rounded_down(word_size * kernels::cell_words);
  const std::size_t lead = (offset - start).count;
  std::vector<Word> words((lead + bytes.size()) / word_size.count + 1);
  kernels::fill_on_host(words, pattern_at(seed, start));
  std::memcpy(bytes.data(), std::as_bytes(std::span(words)).subspan(lead).data(), bytes.size());
}

}  // namespace

int pattern_value(Seed seed, Bytes offset) {
  const auto index = static_cast<Word>(offset.count / word_size.count);
  return static_cast<int>(kernels::pattern_word<kernels::Fill::bits>(index, 0, seed));
}

Executor::Executor(driver::Platform& platform, Gpu gpu, Seconds timeout,
                   std::atomic<bool>& abandoned, Library& library)
    : platform_(platform),
      gpu_(std::move(gpu)),
      timeout_(timeout),
      abandoned_(abandoned),
      library_(library) {}

Answers Executor::perform(std::span<const Call> calls) {
  Answers answers;
  try {
    for (const Call& call : calls) answers.push_back(execute(call));
    if (!calls.empty()) device_->wait(device_->main());
  } catch (const driver::CallError& error) {
    throw PeError(driver::failure_from(platform_.cuda, error));
  } catch (const measure::Hang&) {
    throw PeError({.kind = FailureKind::hang, .message = "its GPU never finished the work"});
  } catch (const measure::NoRoom& error) {
    throw PeError({.code = cu::error::out_of_memory, .message = error.what()});
  }
  return answers;
}

Answer Executor::execute(const Call& call) {
  const cu::Address at = base_ + call.at.start.count;
  Answer answer;
  switch (call.verb) {
    case Verb::open:
      open();
      break;
    case Verb::free_memory:
      return {.bytes = device_->context().free_memory()};
    case Verb::init: {
      const Identity identity = library_.init(device_->context(), device_->main());
      return {.value = identity.pe, .count = identity.count};
    }
    case Verb::allocate:
      allocate(call.at.size);
      break;
    case Verb::release:
      library_.release();
      break;
    case Verb::finalize:
      library_.finalize();
      break;
    case Verb::fill:
      measure::fill(region(call.at), pattern_at(call.seed, call.at.start));
      break;
    case Verb::poke:
      write(at, call.value);
      break;
    case Verb::peek:
      std::memcpy(&answer.value, read(at, word_size).data(), word_size.count);
      break;
    case Verb::fetch:
      fetched_ = read(at, call.at.size);
      fetched_from_ = call.at.start;
      break;
    case Verb::expect:
      return expect(call);
    case Verb::verify:
      return verify(call);
    case Verb::transfer:
      library_.transfer(call);
      break;
    case Verb::timed: {
      const auto transfer = [&] {
        library_.transfer(call);
        if (call.to_the_end) library_.quiet(call.origin);
      };
      const auto line_up = [&] {
        if (call.together) library_.barrier(Origin::stream);
      };
      const std::array work{measure::Timed{main_queue(*device_), transfer, line_up}};
      return {.time = timer_.time(work).all};
    }
    case Verb::quiet:
      library_.quiet(call.origin);
      break;
    case Verb::barrier:
      library_.barrier(call.origin);
      break;
    case Verb::watch:
      library_.watch(call);
      break;
    case Verb::echo:
      library_.echo(call);
      break;
    case Verb::end_watch:
      return {.count = library_.end_watch()};
  }
  return answer;
}

void Executor::open() {
  constexpr std::array used{kernels::FillArgs::kernel, kernels::VerifyArgs::kernel,
                            kernels::CopyArgs::kernel, kernels::GateArgs::kernel};
  device_.emplace(platform_, gpu_, measure::GpuContext::Limits{gib(64), false}, used, abandoned_);
  device_->set_deadline(timeout_);
}

void Executor::write(cu::Address to, int value) {
  // A byte at a time, since a copy would need host memory that outlives it.
  for (const auto byte : std::bit_cast<std::array<unsigned char, sizeof value>>(value))
    device_->context().enter().memset_d8_async(to++, byte, 1, device_->main()).check(gpu_.index);
}

std::span<const std::byte> Executor::read(cu::Address from, Bytes size) {
  const measure::Region inbox = device_->regions(measure::Place::host, 1, size, size).front();
  copy(main_queue(*device_), Engine::copy, inbox, {&*device_, from, nullptr, size});
  device_->wait(device_->main());
  return {inbox.host, size.count};
}

void Executor::allocate(Bytes size) {
  base_ = library_.allocate(size);
  if (base_ != 0) return;
  throw PeError({.kind = FailureKind::message,
                 .message = "nvshmem_malloc returned NULL for " + to_string(size)});
}

Answer Executor::expect(const Call& call) const {
  const Span around = call.around;
  std::vector<std::byte> wanted(around.size.count);
  write_pattern(wanted, call.backdrop, around.start);
  const std::size_t begin = (call.at.start - around.start).count;
  const std::size_t end = begin + call.at.size.count;
  write_pattern(std::span(wanted).subspan(begin, end - begin), call.seed, call.source);

  const auto seen = fetched_.subspan((around.start - fetched_from_).count, wanted.size());
  Answer answer;
  if (std::memcmp(seen.data(), wanted.data(), wanted.size()) == 0) return answer;
  for (std::size_t word = 0; word < wanted.size(); word += word_size.count) {
    Word bits = 0;
    for (std::size_t i = word; i < word + word_size.count; ++i) {
      if (seen[i] == wanted[i]) continue;
      bits |= std::to_integer<Word>(seen[i] ^ wanted[i]) << (8 * (i - word));
      answer.outside = answer.outside || i < begin || i >= end;
    }
    if (bits != 0 && answer.bad_words++ == 0) {
      answer.first_bad = around.start + Bytes{word};
      answer.bits = bits;
    }
  }
  return answer;
}

Answer Executor::verify(const Call& call) {
  const auto wrong = measure::verify(region(call.at), pattern_at(call.seed, call.source));
  if (!wrong) return {};
  if (wrong->first.empty()) throw PeError({.message = wrong->detail});
  return {.bad_words = wrong->bad_words,
          .first_bad = call.at.start + wrong->first.front().offset - call.source,
          .bits = wrong->first.front().bits};
}

}  // namespace gpuvet::pes
