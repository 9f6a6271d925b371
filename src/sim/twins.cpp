#include "sim/twins.hpp"

#include <cstring>

#include "kernels/host_pattern.hpp"
#include "sim/kernel_access.hpp"

namespace gpuvet::sim {

Operation twin_of(const Launch& launch, const kernels::FillArgs& args) {
  const Count words = words_covered(launch, args.words);
  return bulk(launch, words, {{args.to, true}}, [=] {
    output(launch, args.to, words, [&](auto to) { kernels::fill_on_host(to, args.pattern); });
  });
}

Operation twin_of(const Launch& launch, const kernels::RelayArgs& args) {
  const Count words = args.words;
  return bulk(launch, words, {{args.from}, {args.to, true}}, [=] {
    const Input from(launch, args.from, words);
    output(launch, args.to, words,
           [&](auto to) { std::memmove(to.data(), from.words().data(), to.size_bytes()); });
  });
}

Operation twin_of(const Launch& launch, const kernels::CopyArgs& args) {
  return twin_of(launch, kernels::RelayArgs{args.to, args.from, words_covered(launch, args.words)});
}

Operation twin_of(const Launch& launch, const kernels::VerifyArgs& args) {
  const Count words = words_covered(launch, args.words, kernels::verify_cells);
  return bulk(launch, words, {{args.from}}, [=] {
    file_tally(launch, args.tally,
               kernels::verify_on_host(Input(launch, args.from, words).words(), args.pattern));
  });
}

Operation twin_of(const Launch& launch, const kernels::ChaseArgs& args) {
  Route route = route_of(launch, {{args.from}});
  const Seconds time = route.latency * args.reads;
  return small(launch, std::move(route), time, [=] {
    const Count reach = args.reads == 0 ? 0 : Count{args.reads - 1} * args.stride + 1;
    const Input from(launch, args.from, reach, sizeof(Word));
    Tally& tally = items_at<Tally>(launch, args.tally).front();
    for (Count read = 0; read < args.reads; ++read) {
      const Count word = read * args.stride;
      const Count index = args.pattern.first + word;
      const Word flipped = from.words()[word] ^ kernels::scramble(static_cast<Word>(index),
                                                                  static_cast<Word>(index >> 32U),
                                                                  args.pattern.seed);
      if (flipped == 0) continue;
      file_mismatch(tally, kernels::mismatch_key(word, flipped));
      tally.bad_words = 1;
      break;
    }
    tally.receipt = kernels::receipt_for(args.pattern);
  });
}

Operation twin_of(const Launch& launch, const kernels::GateArgs& args) {
  const auto open = [=] {
    try {
      return items_at<Word>(launch, args.flag).front() >= args.ticket;
    } catch (const Refusal& refusal) {
      launch.world->poison(refusal.code);
      return false;
    }
  };
  return {.ready = open,
          .patience = to_ticks(Seconds(static_cast<double>(args.timeout_ns) / 1e9)),
          .overhead = launch.world->scaled(launch_time)};
}

namespace {

template <class Args>
constexpr Twin twin() {
  Twin made{Args::kernel, most_threads, [](const Launch& launch, const void* arguments) {
              return twin_of(launch, *static_cast<const Args*>(arguments));
            }};
  if constexpr (requires { Args::most_threads; }) made.most_threads = Args::most_threads;
  return made;
}

#define GPUVET_TWIN(Args) twin<kernels::Args>(),
constexpr std::array twins{GPUVET_KERNELS(GPUVET_TWIN)};
#undef GPUVET_TWIN

}  // namespace

const Twin* find_twin(std::string_view name) {
  for (const Twin& each : twins) {
    if (each.name == name) return &each;
  }
  return nullptr;
}

}  // namespace gpuvet::sim
