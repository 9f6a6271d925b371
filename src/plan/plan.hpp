#pragma once

#include <deque>
#include <set>

#include "expect/expectations.hpp"
#include "model/step.hpp"

namespace gpuvet::plan {

/// Hands out rounds and takes their outcomes. It measures a slow reading again alone, finds which
/// of several lanes caused a failure, and routes round what has failed. It knows nothing of CUDA.
class Plan {
 public:
  /// `request` is resolved. The machine must outlive the plan.
  Plan(Request request, const Machine& machine, expect::Overrides overrides = {});

  /// Empty when all is done. Each round must be recorded before the next is asked for.
  Round next();
  void record(const Outcomes& outcomes);

  /// Whether the round in hand tries a step that failed again, alone.
  bool retrying() const { return current_.purpose == Purpose::retry; }

  /// The GPUs that have not been given up on.
  std::vector<int> usable() const;
  std::size_t steps_left() const;
  /// Those of them that run in helper processes.
  std::vector<Step> helper_steps() const;

  /// All that was seen. `reason` says why any steps that are left did not run.
  Observations finish(const std::string& reason);

 private:
  /// A slow reading gets a `recheck` at once. One that is still slow gets a `last_look` as late as
  /// can be, and after a rest if it would fail. So does one that is only slower than its siblings.
  enum class Purpose { planned, retry, recheck, last_look };
  struct Queued {
    Round round;
    Purpose purpose = Purpose::planned;
    std::size_t suspect = 0;  ///< the place of the reading that is taken again

    bool repeats() const { return purpose >= Purpose::recheck; }
  };
  struct Failed {
    std::size_t lane;
    Step step;
    Failure failure;
  };

  void leave_out_faulty(Step& step);
  bool can_run(Step& step);
  bool withdraw(const Step& step);
  void absorb(const Step& step, Observations seen, std::vector<Queued>& rechecks);
  void file(const Step& step, Measurement measurement, std::vector<Queued>& rechecks);
  void file_at_once(const Step& step, Measurement measurement, std::vector<Queued>& rechecks);
  void retry(const Step& step, std::vector<Queued>& retries);
  void look_again_last(Step step);
  void look_again_at_laggards();
  bool drop_lost_gpus(const Outcomes& outcomes);
  void blame(const Step& step, const Failure& failure);
  void suspect(const Failure& failure);
  void settle_suspicion();
  void skip(Check check, const std::string& reason, const std::vector<int>& gpus);

  Request request_;
  const Machine& machine_;
  expect::Overrides overrides_;
  std::deque<Queued> queue_;
  Queued current_;
  Observations seen_;
  std::vector<Step> steps_;  ///< that gave each measurement

  bool rested_ = false;
  bool siblings_compared_ = false;
  std::set<int> dropped_;
  std::set<int> lost_;
  std::set<int> crowded_;                  ///< whose host link fell short while all were loaded
  std::set<std::pair<int, int>> blocked_;  ///< directions of data
  std::map<int, std::set<int>> failed_partners_;
  /// A failure whose lanes are being tried alone, and that none has shown again so far.
  std::optional<Failure> suspicion_;
};

}  // namespace gpuvet::plan
