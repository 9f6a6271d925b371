#pragma once

#include <utility>

#include "process/helper.hpp"

namespace gpuvet::process {

/// The ranks of one job, however many and wherever they run. When one goes wrong, it says which.
/// Destroying it stops them.
class HelperGroup {
 public:
  /// No exchange lasts beyond `deadline`.
  explicit HelperGroup(Helpers helpers, Clock::time_point deadline = Clock::time_point::max())
      : helpers_(std::move(helpers)), deadline_(deadline) {}
  HelperGroup(HelperGroup&&) = default;
  HelperGroup& operator=(HelperGroup&&) = delete;
  ~HelperGroup();

  std::size_t size() const { return helpers_.size(); }
  void set_deadline(Clock::time_point deadline) { deadline_ = deadline; }

  /// Sends each rank its request, and returns the replies. An empty request leaves its rank alone.
  /// Throws HelperError when one fails, or when `timeout` passes with no reply.
  std::vector<std::string> exchange(const std::vector<std::string>& requests, Seconds timeout);
  /// Gives the ranks away, still running.
  Helpers release() { return std::exchange(helpers_, {}); }

 private:
  bool wait_for(const std::function<bool()>& heard, Clock::time_point deadline) const;
  Failure first_cause(std::size_t noticed, Failure reported, Seconds timeout) const;
  Failure hang_of(const std::vector<int>& silent, Seconds timeout) const;

  Helpers helpers_;
  Clock::time_point deadline_;
};

}  // namespace gpuvet::process
