// The round trip of a put-with-signal. The other PE sends each message back the moment that it sees
// the signal, so data that lags behind its signal comes back wrong.

#include "comm/pes/exercise/exercise.hpp"

namespace gpuvet::pes {

void time_signals(Exercise& exercise) {
  if (exercise.size() < 2) return;
  // On one GPU a round waits for both kernels to get their turn, which takes milliseconds.
  const bool one_gpu = exercise.job().gpu(0).index == exercise.job().gpu(1).index;
  const std::uint64_t rounds = one_gpu || exercise.machine().scale > 1 ? 2 : 64;
  const Span source{{}, signal_size * rounds};
  const Span inbox{source.end(), source.size};

  const auto sample = [&]() -> std::optional<double> {
    const Seed seed = exercise.fresh_seed();
    const Script prepare{{.verb = Verb::fill, .at = {{}, inbox.end()}, .seed = seed},
                         {.verb = Verb::poke, .at = {inbox.end()}},
                         {.verb = Verb::poke, .at = {inbox.end() + word_size}}};
    exercise.turn([&](int pe) { return pe < 2 ? prepare : Script{}; });
    exercise.solo(1, {{.verb = Verb::echo, .peer = 0, .at = inbox}});
    const Call verify{.verb = Verb::verify, .at = inbox, .seed = seed};
    const Answers pinged = exercise.solo(0, {{.verb = Verb::timed,
                                              .origin = Origin::kernel,
                                              .form = Form::ping,
                                              .peer = 1,
                                              .at = inbox},
                                             {.verb = Verb::end_watch}});
    if (exercise.solo(1, {{.verb = Verb::end_watch}})[0].count + pinged[1].count > 0) {
      exercise.seen().skipped.push_back({Check::pes,
                                         "the round trip of a signal: a PE gave up waiting for it",
                                         exercise.gpus(), true});
      return std::nullopt;
    }
    if (!exercise.judge(verify, exercise.solo(0, {verify})[0], [] {
          return BadTransfer{0, 1, "a put-with-signal, there and back"};
        }))
      return std::nullopt;
    return exercise.machine().unscaled(pinged[0].time).count() / static_cast<double>(rounds) * 1e6;
  };
  exercise.measure(exercise.figure_of(Metric::signal_latency, {0, 1}, Origin::kernel, signal_size),
                   one_gpu ? 1 : 3, sample);
}

}  // namespace gpuvet::pes
