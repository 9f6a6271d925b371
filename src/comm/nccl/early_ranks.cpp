#include "comm/nccl/early_ranks.hpp"

#include <numeric>
#include <utility>

#include "comm/nccl/messages.hpp"
#include "process/helper_group.hpp"

namespace gpuvet::nccl {

bool EarlyRanks::launch(int count) {
  std::vector<int> ranks(static_cast<std::size_t>(count));
  std::iota(ranks.begin(), ranks.end(), 0);
  try {
    waiting_ = start_({}, ranks);
  } catch (const std::exception&) {
    return false;
  }
  for (const auto& rank : waiting_) rank->send(encode(Order{.verb = Verb::start}));
  return true;
}

void EarlyRanks::wait(Seconds timeout, Clock::time_point deadline) {
  const Clock::time_point end = std::min(after(timeout), deadline);
  std::vector<int> silent;
  for (int number = 0; const auto& rank : waiting_) {
    std::optional<std::string> reply;
    poll_until([&] { return (reply = rank->poll()).has_value(); }, end);
    if (!reply) {
      silent.push_back(number);
    } else if (auto failure = process::failure_in(*reply); failure && !failure_) {
      failure->pes = {number};
      failure_ = std::move(failure);
    }
    ++number;
  }
  if (silent.empty() || failure_) return;
  if (end == deadline) return stop();
  failure_ = {.kind = FailureKind::hang, .pes = silent, .message = "the driver did not start"};
}

Ranks EarlyRanks::take(const Job& job, const std::vector<int>& ranks) {
  const bool fit = waiting_.size() == ranks.size();
  if (fit && !failure_) return std::exchange(waiting_, {});
  stop();
  if (fit && failure_) throw process::HelperError(*std::exchange(failure_, {}));
  return start_(job, ranks);
}

void EarlyRanks::stop() { const process::HelperGroup ended(std::exchange(waiting_, {})); }

}  // namespace gpuvet::nccl
