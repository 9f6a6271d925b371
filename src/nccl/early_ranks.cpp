#include "nccl/early_ranks.hpp"

#include <numeric>
#include <utility>

#include "nccl/messages.hpp"

namespace gpuvet::nccl {

void EarlyRanks::launch(int count) {
  std::vector<int> ranks(static_cast<std::size_t>(count));
  std::iota(ranks.begin(), ranks.end(), 0);
  try {
    waiting_ = start_({}, ranks);
  } catch (const std::exception&) {
    return;
  }
  for (const auto& rank : waiting_) rank->send(encode(Order{.verb = Verb::start}));
}

void EarlyRanks::wait(Seconds patience, Clock::time_point deadline) {
  for (std::size_t rank = 0; rank < waiting_.size() && !failure_; ++rank) {
    std::optional<std::string> reply;
    poll_until([&] { return (reply = waiting_[rank]->poll()).has_value(); },
               std::min(after(patience), deadline));
    if (!reply && Clock::now() >= deadline) return waiting_.clear();
    failure_ = reply ? process::failure_in(*reply)
                     : Failure{.kind = FailureKind::hang, .message = "the driver did not start"};
    if (failure_) failure_->pes = {static_cast<int>(rank)};
  }
}

Ranks EarlyRanks::take(const Job& job, const std::vector<int>& ranks) {
  Ranks taken = std::exchange(waiting_, {});
  if (taken.size() != ranks.size()) return start_(job, ranks);
  if (failure_) throw process::HelperError(*failure_);
  return taken;
}

}  // namespace gpuvet::nccl
