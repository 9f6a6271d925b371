#pragma once

#include "comm/nccl/job.hpp"

namespace gpuvet::nccl {

/// Ranks whose processes and driver start ahead of their job. They make no context yet, since that
/// would keep GPU memory from the sweep.
class EarlyRanks {
 public:
  explicit EarlyRanks(RankStarter start) : start_(std::move(start)) {}

  /// Does not wait for them. False when they cannot be launched, and the job will find out why.
  bool launch(int count);
  /// One that is silent for `timeout` has hung. At `deadline` they are stopped, with no blame.
  void wait(Seconds timeout, Clock::time_point deadline);
  /// As a RankStarter. The first job gets the waiting ranks if it needs just as many, and it then
  /// also gets their failure, as a HelperError.
  Ranks take(const Job& job, const std::vector<int>& ranks);

 private:
  void stop();

  RankStarter start_;
  Ranks waiting_;
  std::optional<Failure> failure_;
};

}  // namespace gpuvet::nccl
