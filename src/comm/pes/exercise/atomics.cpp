// Atomics from all PEs on one word of each. Sums wrap round, so every result is known exactly.

#include "comm/pes/exercise/exercise.hpp"
#include "comm/pes/pe/executor.hpp"
#include "model/topology.hpp"

namespace gpuvet::pes {
namespace {

/// Without NVLink, NVSHMEM does its atomics through a network transport, which these PEs lack.
bool has_native_atomics(const Exercise& exercise) {
  const std::vector<int> gpus = exercise.gpus();
  return std::ranges::all_of(gpus, [&](int one) {
    return std::ranges::all_of(gpus, [&](int other) {
      return one == other || route_between(exercise.machine(), one, other).nvlinks > 0;
    });
  });
}

/// Some PEs each do one kind of atomic `count` times on a word of each target.
struct Contest {
  Form form;
  int count;
  std::vector<int> senders;
  std::vector<int> targets;
  bool serial = false;
};

std::string name_atomic(Form form) {
  if (form == Form::add) return "an atomic add";
  return form == Form::fetch_add ? "an atomic fetch-add" : "an atomic compare-and-swap";
}

/// Word 0 of each PE is the target, and word 1 + t sums what that PE fetched from PE t. Returns how
/// long it took, or nothing when a result was wrong.
std::optional<Seconds> hold(Exercise& exercise, const Contest& contest) {
  const auto sum_of = [](int target) {
    return word_size * (static_cast<std::uint64_t>(target) + 1);
  };
  const auto addend_of = [](int pe) { return 2 * pe + 3; };
  const Seed seed = exercise.fresh_seed();
  const auto start_of = [&](Bytes word) {
    return static_cast<unsigned>(pattern_value(seed, word));
  };
  const auto takes_part = [&](int pe) {
    return has(contest.senders, pe) || has(contest.targets, pe);
  };
  const Call fill{.verb = Verb::fill, .at = {{}, sum_of(exercise.size())}, .seed = seed};
  exercise.turn([&](int pe) { return takes_part(pe) ? Script{fill} : Script{}; });
  const auto said = exercise.turn([&](int pe) {
    Script script;
    if (!has(contest.senders, pe)) return script;
    if (contest.targets.size() > 1)
      script.push_back({.verb = Verb::barrier, .origin = Origin::stream});
    for (const int target : contest.targets) {
      script.push_back({.verb = contest.targets.size() == 1 ? Verb::timed : Verb::transfer,
                        .origin = Origin::kernel,
                        .form = contest.form,
                        .peer = target,
                        .value = addend_of(pe),
                        .at = {{}, word_size},
                        .source = sum_of(target),
                        .together = !contest.serial && exercise.overlaps(),
                        .serial = contest.serial,
                        .count = contest.count});
    }
    script.push_back({.verb = Verb::quiet, .origin = Origin::kernel});
    return script;
  });
  const auto found = exercise.turn([&](int pe) {
    Script script;
    if (!takes_part(pe)) return script;
    script.push_back({.verb = Verb::peek});
    for (const int target : contest.targets) {
      if (contest.form == Form::fetch_add)
        script.push_back({.verb = Verb::peek, .at = {sum_of(target)}});
    }
    return script;
  });

  const auto word_of = [&](int pe, std::size_t place) {
    return static_cast<unsigned>(found[static_cast<std::size_t>(pe)].at(place).value);
  };
  unsigned added = 0;
  for (const int pe : contest.senders)
    added += static_cast<unsigned>(contest.count * (contest.form == Form::add ? addend_of(pe) : 1));
  const std::size_t defects = exercise.seen().defects.size();
  for (std::size_t place = 1; const int target : contest.targets) {
    const auto judge = [&](unsigned wanted, unsigned got, const std::string& what) {
      exercise.judge(static_cast<int>(wanted), static_cast<int>(got), {target, target, what});
      return wanted == got;
    };
    if (judge(start_of({}) + added, word_of(target, 0), name_atomic(contest.form)) &&
        contest.form == Form::fetch_add) {
      // Each value from the first on must have been fetched exactly once.
      unsigned fetched = 0;
      for (const int pe : contest.senders) fetched += word_of(pe, place) - start_of(sum_of(target));
      judge(start_of({}) * added + added * (added - 1) / 2, fetched,
            "what the fetch-adds returned");
    }
    ++place;
  }
  if (exercise.seen().defects.size() > defects) return std::nullopt;
  return exercise.machine().unscaled(exercise.time_together(said));
}

}  // namespace

void check_atomics(Exercise& exercise) {
  if (!has_native_atomics(exercise)) {
    exercise.seen().notes.emplace_back("NVSHMEM's atomics were left out where GPUs lack NVLink.");
    return;
  }
  std::vector<int> all = exercise.peers_of(exercise.size() - 1);
  if (exercise.size() > 1) all.push_back(exercise.size() - 1);
  exercise.begin("atomics");
  for (const auto& [form, count] :
       {std::pair(Form::add, 1024), {Form::fetch_add, 1024}, {Form::compare_swap, 16}}) {
    if (!hold(exercise, {form, count, all, all})) return;
  }
  exercise.prove(
      "add, fetch-add and compare-and-swap from all PEs on one word of each gave the exact result");

  const Contest adds{Form::add, 1 << 15, all, {0}};
  exercise.measure(exercise.figure_of(Metric::atomic_rate, {}, Origin::kernel, word_size), 3, [&] {
    const auto time = hold(exercise, adds);
    return time ? std::optional(adds.count * exercise.size() / time->count() / 1e6) : std::nullopt;
  });
  const int far = exercise.peers_of(0).front();
  const Contest fetches{Form::fetch_add, 256, {0}, {far}, true};
  exercise.measure(
      exercise.figure_of(Metric::atomic_latency, {0, far}, Origin::kernel, word_size), 3, [&] {
        const auto time = hold(exercise, fetches);
        return time ? std::optional(time->count() / fetches.count * 1e6) : std::nullopt;
      });
}

}  // namespace gpuvet::pes
