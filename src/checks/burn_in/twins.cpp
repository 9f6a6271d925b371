// The simulator's stand-ins for this check's kernels.

#include "kernels/host_pattern.hpp"
#include "sim/kernel_access.hpp"

namespace gpuvet::sim {

Operation twin_of(const Launch& launch, const kernels::InvertArgs& args) {
  const Count words = words_covered(launch, args.words);
  return bulk(launch, words, {{args.at}, {args.at, true}}, [=] {
    const auto complement = [](std::span<Word> data) {
      for (Word& word : data) word = ~word;
    };
    const Input from(launch, args.at, words);
    std::vector<Word> seen(from.words().begin(), from.words().end());
    if (args.back != 0) complement(seen);
    file_tally(launch, args.tally, kernels::verify_on_host(seen, args.pattern));
    output(launch, args.at, words, [&](std::span<Word> to) {
      kernels::fill_on_host(to, args.pattern);
      if (args.back == 0) complement(to);
    });
  });
}

/// It multiplies nothing: the kernel keeps its products to itself, and gives only a count of the
/// wrong ones.
Operation twin_of(const Launch& launch, const kernels::MatmulArgs& args) {
  constexpr double cycles_per_product = 5800;  // as on an H100, with eight warps on an SM
  Card& card = launch.world->hardware.card(launch.gpu);
  const bool built = launch.world->hardware.plan.gpu.capability >= 75;
  const double pace = card.has_fault(GpuFault::power_brake) ? 0.25 : (card.overheated() ? 0.5 : 1);
  const Seconds time = grid_time(launch, cycles_per_product * args.products / pace);
  card.tensor_work += time;
  const bool wrong = card.flaky_every > 0 && ++card.matrix_kernels % card.flaky_every == 0;
  Operation operation = small(launch, route_of(launch, {}), {}, [=] {
    const Count receipt = kernels::receipt_for({args.seed, kernels::Fill::bits, 0});
    file_tally(launch, args.tally,
               {wrong ? 1U : 0U, {}, built ? receipt : kernels::MatmulArgs::not_built});
  });
  operation.overhead = launch.world->scaled(time);
  return operation;
}

}  // namespace gpuvet::sim
