// The simulator's stand-ins for this check's kernels.

#include "sim/kernel_access.hpp"

namespace gpuvet::sim {

Operation twin_of(const Launch& launch, const kernels::FillAddendsArgs& args) {
  const Count words = words_covered(launch, args.words);
  return bulk(launch, words, {{args.to, true}}, [=] {
    output(launch, args.to, words, [&](std::span<Word> to) {
      for (Count i = 0; i < words; ++i) to[i] = kernels::addends_word(args.addends, i);
    });
  });
}

Operation twin_of(const Launch& launch, const kernels::VerifyAddendsArgs& args) {
  const Count words = words_covered(launch, args.words);
  return bulk(launch, words, {{args.from}}, [=] {
    const Input seen(launch, args.from, words);
    Tally found{};
    for (Count i = 0; i < words; ++i) {
      const Word flipped = seen.words()[i] ^ kernels::addends_word(args.addends, i);
      if (flipped == 0) continue;
      ++found.bad_words;
      file_mismatch(found, kernels::mismatch_key(i, flipped));
    }
    if (words == args.words) found.receipt = kernels::receipt_for(args.addends.pattern);
    file_tally(launch, args.tally, found);
  });
}

}  // namespace gpuvet::sim
