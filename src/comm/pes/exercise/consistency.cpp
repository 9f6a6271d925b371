// Put and get between every ordered pair of PEs, with every byte and its surroundings checked.
//
// Each PE's memory is a source area and a landing area, each with one block for every PE. Whether
// it is put or got, data goes from the receiver's block of the sender's source area to the sender's
// block of the receiver's landing area. Each area is filled from a fresh seed every round, so the
// right value of a byte depends on the sender, the receiver, the round and the offset.

#include <fmt/format.h>

#include "comm/pes/exercise/exercise.hpp"
#include "comm/pes/pe/executor.hpp"

namespace gpuvet::pes {
namespace {

constexpr Bytes guard{32};

/// One transfer's place within a block.
struct Slot {
  Origin origin;
  Way way;
  Form form;
  Span whole;  ///< with the guard bytes
  Span target;
  Bytes source;
};

/// The slots of one round, laid end to end.
class Slots {
 public:
  void add(Origin origin, Way way, Form form, Bytes size, Bytes target_skew = {},
           Bytes source_skew = {}) {
    const Bytes margin = has_signal(form) ? Bytes{} : guard;
    const Span whole{block_, (margin * 2 + target_skew + size).rounded_up(guard)};
    const Bytes start = whole.start + margin;
    each_.push_back({origin, way, form, whole, {start + target_skew, size}, start + source_skew});
    block_ = whole.end();
  }
  const std::vector<Slot>& each() const { return each_; }
  Bytes block() const { return block_; }

 private:
  std::vector<Slot> each_;
  Bytes block_;
};

Bytes scaled(const Exercise& exercise, Bytes size) {
  return exercise.machine().scaled(size).rounded_down(guard) + guard;
}

void add_bytes(Slots& slots, const Exercise& exercise, Origin origin, Way way, Form form) {
  // NVSHMEM's kernels copy in the widest units that both addresses allow, and then the remainder.
  const bool blocking = form == Form::blocking;
  slots.add(origin, way, form, Bytes{259}, Bytes{blocking ? 3U : 6U}, Bytes{blocking ? 1U : 2U});
  slots.add(origin, way, form, scaled(exercise, mib(1)) + Bytes{15});
}

Slots every_form(const Exercise& exercise, Origin origin) {
  Slots slots;
  for (const Way way : every<Way>()) {
    if (origin == Origin::kernel || !exercise.job().remote)
      slots.add(origin, way, Form::integer, word_size, word_size, word_size * 3);
    add_bytes(slots, exercise, origin, way, Form::blocking);
    add_bytes(slots, exercise, origin, way, Form::non_blocking);
  }
  return slots;
}

Slots unfinished_puts(const Exercise& exercise, Origin origin) {
  Slots slots;
  add_bytes(slots, exercise, origin, Way::put, Form::non_blocking);
  if (origin == Origin::stream) {
    // PEs that share a GPU cannot meet inside a kernel, so the stream's barrier serves for both.
    add_bytes(slots, exercise, Origin::kernel, Way::put, Form::non_blocking);
  }
  return slots;
}

Slots flagged_puts(const Exercise& exercise) {
  Slots slots;
  const Bytes size = scaled(exercise, kib(64));
  for (const Form form : {Form::flagged, Form::flagged, Form::signalled, Form::signalled})
    slots.add(Origin::kernel, Way::put, form, size);
  if (exercise.may_call(Origin::host)) slots.add(Origin::host, Way::put, Form::flagged, size);
  return slots;
}

std::string describe(const Slot& slot, std::string_view when) {
  std::string what = fmt::format("{} of one int", name_of(slot.way));
  if (slot.form == Form::signalled) {
    what = fmt::format("put-with-signal of {} bytes", slot.target.size.count);
  } else if (slot.form != Form::integer) {
    what = fmt::format("{}blocking {} of {} bytes", slot.form == Form::blocking ? "" : "non-",
                       name_of(slot.way), slot.target.size.count);
  }
  return fmt::format("a {} ({}, {})", what, name_of(slot.origin), when);
}

using Choice = std::function<bool(int pe, const Slot&)>;

bool all_slots(int /*pe*/, const Slot& /*slot*/) { return true; }

/// One pass of some slots between all pairs.
class Pass {
 public:
  enum Area : std::uint64_t { source, landing, witness };

  Pass(Exercise& exercise, Slots slots, Area last_area)
      : exercise_(exercise), slots_(std::move(slots)) {
    for (int pe = 0; pe < exercise.size(); ++pe) {
      seeds_.push_back({exercise.fresh_seed(), exercise.fresh_seed()});
    }
    exercise.turn([&](int pe) {
      const Span rest{area(landing).start, area(last_area).end() - area(landing).start};
      return Script{{.verb = Verb::fill, .at = area(source), .seed = seeds_of(pe).data},
                    {.verb = Verb::fill, .at = rest, .seed = seeds_of(pe).backdrop}};
    });
  }

  Script transfers(int pe) const {
    Script script;
    for (const Slot& slot : slots_.each()) {
      for (const int peer : exercise_.peers_of(pe)) {
        const bool put = slot.way == Way::put;
        Call call = arrival(slot, put ? pe : peer, put ? peer : pe, landing);
        call.verb = Verb::transfer;
        call.peer = peer;
        script.push_back(call);
      }
    }
    return script;
  }

  Call watch(int pe) const {
    return {.verb = Verb::watch,
            .at = {area(witness).start, slots_.each().front().whole.size},
            .backdrop = seeds_of(pe).backdrop,
            .around = area(landing)};
  }

  /// One turn, in which each PE runs `first` and then checks the chosen slots of an area.
  void inspect(Area where, std::string_view when, const std::function<Script(int)>& first,
               const Choice& chosen = all_slots) {
    std::vector<Script> scripts;
    const auto said = exercise_.turn([&](int pe) {
      Script& script = scripts.emplace_back(first(pe));
      script.push_back({.verb = Verb::fetch, .at = area(where)});
      for (const int peer : exercise_.peers_of(pe)) {
        for (const Slot& slot : slots_.each()) {
          if (chosen(pe, slot)) script.push_back(arrival(slot, peer, pe, where));
        }
      }
      return script;
    });
    for (std::size_t pe = 0; pe < scripts.size(); ++pe) {
      for (std::size_t i = 0; i < scripts[pe].size(); ++i) {
        const Call& call = scripts[pe][i];
        exercise_.judge(call, said[pe][i], [&] {
          return BadTransfer{call.peer, static_cast<int>(pe), describe(slot_of(call, where), when)};
        });
      }
    }
  }

 private:
  struct Seeds {
    Seed data;
    Seed backdrop;
  };

  const Seeds& seeds_of(int pe) const { return seeds_[static_cast<std::size_t>(pe)]; }

  Span area(Area which) const {
    const Bytes size = slots_.block() * seeds_.size();
    return {size * which, size};
  }

  Bytes block(Area which, int pe) const {
    return area(which).start + slots_.block() * static_cast<std::uint64_t>(pe);
  }

  /// What `to` must find in a slot. With another verb, it is also the transfer that brings it.
  Call arrival(const Slot& slot, int from, int to, Area where) const {
    const Bytes base = block(where, from);
    const Bytes origin = block(source, to) + slot.source;
    const Bytes last_word = (origin + slot.target.size - word_size).rounded_down(word_size);
    return {.verb = Verb::expect,
            .origin = slot.origin,
            .way = slot.way,
            .form = slot.form,
            .peer = from,
            .value = pattern_value(seeds_of(from).data, last_word),
            .at = {base + slot.target.start, slot.target.size},
            .source = origin,
            .seed = seeds_of(from).data,
            .backdrop = seeds_of(to).backdrop,
            .around = {base + slot.whole.start, slot.whole.size}};
  }

  const Slot& slot_of(const Call& call, Area where) const {
    const Bytes start = call.around.start - block(where, call.peer);
    return *std::find_if(slots_.each().begin(), slots_.each().end(),
                         [&](const Slot& slot) { return slot.whole.start == start; });
  }

  Exercise& exercise_;
  Slots slots_;
  std::vector<Seeds> seeds_;
};

Script nothing(int /*pe*/) { return {}; }

Script followed_by(Script script, Verb verb, Origin origin) {
  script.push_back({.verb = verb, .origin = origin});
  return script;
}

void check_quiet(Exercise& exercise, Origin origin) {
  exercise.begin(fmt::format("put and get {}", name_of(origin)));
  Pass pass(exercise, every_form(exercise, origin), Pass::landing);
  // A PE's own gets must be there at once. Puts to it must be, once all their senders have
  // answered.
  pass.inspect(
      Pass::landing, "after a quiet",
      [&](int pe) { return followed_by(pass.transfers(pe), Verb::quiet, origin); },
      [](int, const Slot& slot) { return slot.way == Way::get; });
  pass.inspect(Pass::landing, "after a quiet", nothing,
               [](int, const Slot& slot) { return slot.way == Way::put; });
}

/// Sending and checking share one turn, so only NVSHMEM's barrier keeps a PE from looking early.
void check_barrier(Exercise& exercise, Origin origin) {
  exercise.begin(fmt::format("put and barrier {}", name_of(origin)));
  Pass pass(exercise, unfinished_puts(exercise, origin), Pass::landing);
  pass.inspect(Pass::landing, "after a barrier",
               [&](int pe) { return followed_by(pass.transfers(pe), Verb::barrier, origin); });
}

void check_fence(Exercise& exercise) {
  exercise.begin("put with a signal");
  Pass pass(exercise, flagged_puts(exercise), Pass::witness);
  exercise.turn([&](int pe) { return Script{pass.watch(pe)}; });
  const Origin last = exercise.may_call(Origin::host) ? Origin::host : Origin::kernel;
  exercise.turn([&](int pe) { return followed_by(pass.transfers(pe), Verb::quiet, last); });
  const auto ended = exercise.turn([](int) { return Script{{.verb = Verb::end_watch}}; });
  pass.inspect(Pass::landing, "with a signal", nothing);
  if (!exercise.seen().defects.empty()) return;

  // Every signal did arrive, so a PE that gave up on one met a slow sender, which proves nothing.
  const auto saw_all = [&](int pe) { return ended[static_cast<std::size_t>(pe)][0].count == 0; };
  pass.inspect(Pass::witness, "its signal seen before its data", nothing,
               [&](int pe, const Slot&) { return saw_all(pe); });
  for (int pe = 0; pe < exercise.size(); ++pe) {
    if (saw_all(pe)) continue;
    exercise.seen().skipped.push_back(
        {Check::pes, "the order of signal and data: the senders were too slow to be watched",
         exercise.gpus(), true});
    return;
  }
  exercise.prove(
      "data was whole whenever its signal was seen, after a put-with-signal and after "
      "nvshmem_fence");
}

}  // namespace

Bytes consistency_memory(const Exercise& exercise) {
  const Bytes most = std::max(every_form(exercise, Origin::kernel).block() * 2,
                              flagged_puts(exercise).block() * 3);
  return most * exercise.job().gpus.size();
}

void check_consistency(Exercise& exercise) {
  for (const Origin origin : every<Origin>()) {
    if (exercise.may_call(origin)) check_quiet(exercise, origin);
  }
  for (const Origin origin : {Origin::host, Origin::stream}) {
    if (exercise.may_call(origin)) check_barrier(exercise, origin);
  }
  exercise.prove(fmt::format(
      "put and get between all PEs, {}on a stream and from a kernel, had delivered every byte "
      "once nvshmem_quiet or a barrier returned",
      exercise.may_call(Origin::host) ? "from the host, " : ""));
  if (exercise.seen().defects.empty()) check_fence(exercise);
}

}  // namespace gpuvet::pes
