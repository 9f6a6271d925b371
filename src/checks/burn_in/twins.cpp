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

}  // namespace gpuvet::sim
