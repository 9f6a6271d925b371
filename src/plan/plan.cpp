#include "plan/plan.hpp"

#include <fmt/format.h>

#include <utility>

#include "expect/grading.hpp"
#include "expect/siblings.hpp"
#include "plan/host_links.hpp"
#include "plan/resolve.hpp"
#include "plan/schedule.hpp"

namespace gpuvet::plan {
namespace {

bool is_pair_step(const Step& step) { return has_metric(step) && joins_two_gpus(step.metric); }

/// A step on a group of GPUs still runs when one of them has failed, on the others.
bool is_group_step(const Step& step) { return step.all_at_once || is_exercise(step); }

/// A helper that crashed, refused or never started says nothing against its GPU, and nor does an
/// adapter.
bool is_of_a_library(const Failure& failure) {
  if (is_of_an_adapter(failure)) return true;
  const bool of_helper = failure.check == Check::pes || failure.check == Check::nccl;
  return of_helper && failure.kind != FailureKind::error &&
         (failure.kind != FailureKind::hang || failure.at_start);
}

bool ends_the_run(const Round& round) {
  return std::ranges::any_of(
      round, [](const Lane& lane) { return !lane.empty() && is_closing_step(lane.front()); });
}

void add_missing(std::vector<int>& list, const std::vector<int>& more) {
  for (const int item : more) {
    if (!has(list, item)) list.push_back(item);
  }
}

}  // namespace

Plan::Plan(Request request, const Machine& machine, expect::Overrides overrides)
    : request_(std::move(request)), machine_(machine), overrides_(std::move(overrides)) {
  Schedule planned = schedule(request_, machine_);
  seen_.skipped = std::move(planned.skipped);
  for (Round& round : planned.rounds) queue_.push_back({std::move(round)});
  for (const Gpu& gpu : machine_.gpus) {
    if (gpu.state.lost) lost_.insert(gpu.index);
  }
  dropped_ = lost_;
}

void Plan::skip(Check check, const std::string& reason, const std::vector<int>& gpus) {
  const auto same = [&](const Skip& other) {
    return other.check == check && other.reason == reason;
  };
  if (std::none_of(seen_.skipped.begin(), seen_.skipped.end(), same)) {
    seen_.skipped.push_back({check, reason, gpus, true});
  }
}

/// One bad GPU or link would fail the whole group, and be reported a second time.
void Plan::leave_out_faulty(Step& step) {
  std::vector<int> faulty;
  for (const Defect& defect : seen_.defects) {
    if (defect.check != Check::rdma || defect.bad_memory) add_missing(faulty, defect.gpus);
  }
  for (const Failure& failure : seen_.failures) {
    if (!is_of_a_library(failure)) add_missing(faulty, failure.gpus);
  }
  std::erase_if(faulty, [&](int gpu) { return !has(step.gpus, gpu); });
  std::erase_if(step.gpus, [&](int gpu) { return has(faulty, gpu); });
  // The pairs of a faulty GPU have had their own steps, so a load without it leaves no gap.
  if (!faulty.empty() && step.metric != Metric::peer_together)
    skip(check_of(step, request_), "an earlier check failed there", faulty);
}

bool Plan::can_run(Step& step) {
  if (step.task == Task::health) return true;
  const Check check = check_of(step, request_);
  const std::size_t removed = std::erase_if(step.gpus, [&](int gpu) {
    if (!dropped_.contains(gpu)) return false;
    skip(check, fmt::format("the rest was left out after GPU {} failed", gpu), {gpu});
    return true;
  });
  if (loads_all_host_links(step)) {
    if (step.engine == Engine::sm)
      std::erase_if(step.gpus, [&](int gpu) { return slow_when_all_loaded_.contains(gpu); });
    // A GPU that is left alone has its own step.
    return step.gpus.size() > 1;
  }
  if (is_group_step(step)) {
    leave_out_faulty(step);
    return !step.gpus.empty() || machine_.gpus.empty();
  }
  if (removed > 0) return false;
  if (!is_pair_step(step)) return true;
  std::pair way(step.gpus.front(), step.gpus.back());
  if (is_duplex(step.metric) && !blocked_.contains(way)) std::swap(way.first, way.second);
  if (!blocked_.contains(way)) return true;
  skip(check,
       fmt::format("the rest was left out after a copy from GPU {} to GPU {} failed", way.first,
                   way.second),
       {way.first, way.second});
  return false;
}

Round Plan::next() {
  while (!queue_.empty()) {
    if (queue_.front().purpose == Purpose::planned) settle_suspicion();
    if (ends_the_run(queue_.front().round) && !std::exchange(siblings_compared_, true))
      recheck_laggards();
    current_ = std::move(queue_.front());
    queue_.pop_front();
    for (Lane& lane : current_.round) {
      Lane runnable;
      for (Step& step : lane) {
        if (can_run(step)) runnable.push_back(std::move(step));
      }
      lane = std::move(runnable);
    }
    std::erase_if(current_.round, [](const Lane& lane) { return lane.empty(); });
    if (!current_.round.empty()) return current_.round;
  }
  return {};
}

void Plan::queue_final_recheck(Step step) {
  const Measurement& reading = seen_.measurements[current_.suspect];
  if (!expect::looks_slow(machine_, seen_.states, reading, overrides_)) return;
  const expect::RateModel rate_model(machine_, seen_.states, overrides_);
  step.after_rest = !rested_ && expect::grade(rate_model, reading).status == Status::fail;
  rested_ = rested_ || step.after_rest;
  queue_.insert(std::ranges::find_if(queue_, ends_the_run, &Queued::round),
                {{{step}}, Purpose::final_recheck, current_.suspect});
}

void Plan::recheck_laggards() {
  if (request_.command != Command::check) return;
  const expect::RateModel rate_model(machine_, seen_.states, overrides_);
  for (const auto& [place, lag] : expect::find_laggards(rate_model, seen_.measurements)) {
    if (!seen_.measurements[place].rechecked)
      queue_.push_front({{{steps_[place]}}, Purpose::final_recheck, place});
  }
}

/// Whether the step was still to come.
bool Plan::withdraw(const Step& step) {
  for (Queued& queued : queue_) {
    for (Lane& lane : queued.round) {
      if (std::erase(lane, step) > 0) return true;
    }
  }
  return false;
}

void Plan::add_measurement(const Step& step, Measurement measurement,
                           std::vector<Queued>& rechecks) {
  // A table of sizes has `--repeat` instead, and a group's figures are not any one GPU's own.
  if (request_.command == Command::check && !is_group_step(step) &&
      expect::looks_slow(machine_, seen_.states, measurement, overrides_)) {
    rechecks.push_back({{{step}}, Purpose::recheck, seen_.measurements.size()});
  }
  seen_.measurements.push_back(std::move(measurement));
  steps_.push_back(step);
}

void Plan::add_all_at_once_measurement(const Step& step, Measurement measurement,
                                       std::vector<Queued>& rechecks) {
  const int gpu = measurement.gpus.front();
  if (auto own = own_figure(measurement, machine_, seen_.states)) {
    if (withdraw(alone(step, gpu))) add_measurement(alone(step, gpu), std::move(*own), rechecks);
  } else {
    slow_when_all_loaded_.insert(gpu);
  }
  // The copy engines' figures show which GPUs share a link, so the kernels' figures are dropped.
  measurement.traffic.clear();
  if (step.engine == Engine::copy) add_measurement(step, std::move(measurement), rechecks);
}

void Plan::absorb(const Step& step, Observations seen, std::vector<Queued>& rechecks) {
  std::vector<Measurement> measurements = std::exchange(seen.measurements, {});
  seen_.append(seen);
  for (Measurement& measurement : measurements) {
    measurement.in_company = current_.round.size() > 1;
    if (current_.repeats()) {
      Measurement& first = seen_.measurements[current_.suspect];
      const auto best_sample = std::max(first.high, measurement.high);
      if (measurement.value > first.value) first = measurement;
      first.high = best_sample;
      first.rechecked = true;
      if (current_.purpose == Purpose::recheck) queue_final_recheck(step);
    } else if (loads_all_host_links(step)) {
      add_all_at_once_measurement(step, std::move(measurement), rechecks);
    } else {
      add_measurement(step, std::move(measurement), rechecks);
    }
  }
}

bool Plan::drop_lost_gpus(const Outcomes& outcomes) {
  const std::size_t before = lost_.size();
  for (const auto& lane : outcomes) {
    for (const Observations& seen : lane) {
      for (const GpuState& state : seen.states) {
        if (state.lost) lost_.insert(state.gpu);
      }
    }
  }
  dropped_.insert(lost_.begin(), lost_.end());
  return lost_.size() > before;
}

void Plan::blame(const Step& step, const Failure& failure) {
  seen_.failures.push_back(failure);
  const auto is_lost = [&](int gpu) { return lost_.contains(gpu); };
  if (failure.gpus.empty() || is_exercise(step) || step.task == Task::health ||
      std::any_of(failure.gpus.begin(), failure.gpus.end(), is_lost)) {
    return;
  }
  const int first = failure.gpus.front();
  const int last = failure.gpus.back();
  if (first == last && (spoils_worker(failure) || step.task == Task::open)) dropped_.insert(first);
  if (!is_pair_step(step)) return;
  blocked_.emplace(first, last);
  // Each hang costs its whole deadline, and a third partner leaves no doubt.
  constexpr std::size_t most_partners = 3;
  for (const auto& [gpu, partner] : {std::pair(first, last), std::pair(last, first)}) {
    if (spoils_worker(failure)) failed_partners_[gpu].insert(partner);
    if (failed_partners_[gpu].size() >= most_partners) dropped_.insert(gpu);
  }
}

void Plan::suspect(const Failure& failure) {
  if (!suspicion_) suspicion_ = failure;
  suspicion_->unreproduced = true;
  add_missing(suspicion_->gpus, failure.gpus);
}

void Plan::settle_suspicion() {
  if (suspicion_) seen_.failures.push_back(*suspicion_);
  suspicion_.reset();
}

void Plan::retry(const Step& step, std::vector<Queued>& retries) {
  if (!loads_all_host_links(step)) return retries.push_back({{{step}}, Purpose::retry});
  for (const int gpu : step.gpus) {
    if (withdraw(alone(step, gpu))) retries.push_back({{{alone(step, gpu)}}, Purpose::retry});
  }
}

void Plan::record(const Outcomes& outcomes) {
  const bool gpu_vanished = drop_lost_gpus(outcomes);
  std::vector<Queued> rechecks;
  std::vector<Failed> failed;
  Round rest;
  for (std::size_t lane = 0; lane < current_.round.size(); ++lane) {
    const Lane& steps = current_.round[lane];
    std::size_t done = 0;
    for (; lane < outcomes.size() && done < outcomes[lane].size(); ++done) {
      Observations seen = outcomes[lane][done];
      // An exercise has itself named the PE, the rank or the port that failed.
      if (!seen.failures.empty() && seen.failures.front().pes.empty() &&
          seen.failures.front().ranks.empty() && !struck_a_port(seen.failures.front())) {
        failed.push_back({lane, steps[done], seen.failures.front()});
        seen = {.defects = seen.defects, .states = seen.states};
      }
      absorb(steps[done], std::move(seen), rechecks);
    }
    rest.emplace_back(steps.begin() + static_cast<std::ptrdiff_t>(done), steps.end());
  }

  // A sticky error or a stalled driver stops every lane, a crash can come from outside, and a
  // hurried wait can end too soon.
  const auto spoilers = std::count_if(
      failed.begin(), failed.end(), [](const Failed& each) { return spoils_worker(each.failure); });
  std::vector<Queued> retries;
  if (gpu_vanished || (current_.purpose == Purpose::retry && !failed.empty())) suspicion_.reset();
  for (const auto& [lane, step, failure] : failed) {
    const bool own = std::any_of(step.gpus.begin(), step.gpus.end(),
                                 [&](int gpu) { return lost_.contains(gpu); });
    const bool in_doubt = current_.purpose != Purpose::retry && !own && spoils_worker(failure) &&
                          (spoilers > 1 || loads_all_host_links(step) ||
                           failure.kind == FailureKind::crash || failure.hurried);
    if (gpu_vanished && (!own || is_group_step(step))) {
      if (!current_.repeats()) rest[lane].insert(rest[lane].begin(), step);
    } else if (in_doubt) {
      suspect(failure);
      retry(step, retries);
    } else {
      blame(step, failure);
    }
  }

  // Retries and rechecks go first, while the conditions of the suspect reading still hold.
  if (std::any_of(rest.begin(), rest.end(), [](const Lane& lane) { return !lane.empty(); })) {
    queue_.push_front({std::move(rest), current_.purpose, current_.suspect});
  }
  queue_.insert(queue_.begin(), rechecks.begin(), rechecks.end());
  queue_.insert(queue_.begin(), retries.begin(), retries.end());
}

std::vector<int> Plan::usable() const {
  std::vector<int> gpus = distinct_devices(request_);
  std::erase_if(gpus, [&](int gpu) { return dropped_.contains(gpu); });
  return gpus;
}

std::size_t Plan::steps_left() const {
  std::size_t count = 0;
  for (const Queued& queued : queue_) {
    for (const Lane& lane : queued.round) count += lane.size();
  }
  return count;
}

std::vector<Step> Plan::helper_steps() const {
  std::vector<Step> steps;
  for (const Queued& queued : queue_) {
    for (const Lane& lane : queued.round)
      std::ranges::copy_if(lane, std::back_inserter(steps), is_exercise);
  }
  return steps;
}

Observations Plan::finish(const std::string& reason) {
  settle_suspicion();
  for (const Queued& queued : queue_) {
    for (const Lane& lane : queued.round) {
      for (const Step& step : lane) skip(check_of(step, request_), reason, {});
    }
  }
  // A slow reading that was still to be taken again must not count against the machine.
  std::set<std::size_t, std::greater<>> unconfirmed;
  for (const Queued& queued : queue_) {
    if (queued.repeats()) unconfirmed.insert(queued.suspect);
  }
  for (const std::size_t place : unconfirmed) {
    seen_.measurements.erase(seen_.measurements.begin() + static_cast<std::ptrdiff_t>(place));
  }
  queue_.clear();
  if (request_.command == Command::bandwidth) {
    std::stable_sort(seen_.measurements.begin(), seen_.measurements.end(),
                     [](const Measurement& a, const Measurement& b) {
                       return std::pair(a.run, a.bytes) < std::pair(b.run, b.bytes);
                     });
  }
  return std::move(seen_);
}

}  // namespace gpuvet::plan
