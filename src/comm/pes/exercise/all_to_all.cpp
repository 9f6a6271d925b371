// All PEs put to all others at once, as the dispatch of a mixture-of-experts layer does.

#include "comm/pes/exercise/exercise.hpp"
#include "model/topology.hpp"

namespace gpuvet::pes {

void check_all_to_all(Exercise& exercise, Bytes timed) {
  const auto pes = static_cast<std::uint64_t>(exercise.size());
  if (pes < 2) return;
  const std::vector<int> gpus = exercise.gpus();
  const bool on_pcie =
      gpus.size() > 1 && route_between(exercise.machine(), gpus[0], gpus[1]).nvlinks == 0;
  constexpr Bytes cell{16};
  const Bytes block = std::max((timed / (on_pcie ? 64 : 8) / pes).rounded_down(cell), cell);
  const Span source{{}, block * pes};
  const Span landing{source.end(), source.size};

  const auto sample = [&]() -> std::optional<double> {
    std::vector<Seed> seeds;
    const auto said = exercise.turn([&](int) {
      return Script{
          {.verb = Verb::fill, .at = source, .seed = seeds.emplace_back(exercise.fresh_seed())},
          {.verb = Verb::timed,
           .origin = Origin::kernel,
           .form = Form::to_all,
           .at = landing,
           .to_the_end = true,
           .together = exercise.overlaps()}};
    });
    const auto arrival = [&](int from, int to) {
      return Call{.verb = Verb::verify,
                  .at = {landing.start + block * static_cast<std::uint64_t>(from), block},
                  .source = block * static_cast<std::uint64_t>(to),
                  .seed = seeds[static_cast<std::size_t>(from)]};
    };
    const auto found = exercise.turn([&](int pe) {
      Script script;
      for (const int from : exercise.peers_of(pe)) script.push_back(arrival(from, pe));
      return script;
    });
    bool right = true;
    for (int pe = 0; pe < exercise.size(); ++pe) {
      for (std::size_t at = 0; const int from : exercise.peers_of(pe)) {
        right &= exercise.judge(arrival(from, pe), found[static_cast<std::size_t>(pe)][at++], [&] {
          return BadTransfer{from, pe, "a put from all to all"};
        });
      }
    }
    return right ? std::optional((block * (pes - 1) / exercise.time_together(said)).gbps)
                 : std::nullopt;
  };
  exercise.measure(exercise.figure_of(Metric::put_together, {}, Origin::kernel, block), 3, sample);
}

}  // namespace gpuvet::pes
