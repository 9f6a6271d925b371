#include "cluster/meeting.hpp"
#include "model/values/text.hpp"

namespace gpuvet::cluster {
namespace {

/// The helper that another rank has started.
class RemoteHelper final : public process::Helper {
 public:
  RemoteHelper(const Meeting& meeting, std::size_t place)
      : meeting_(meeting),
        rank_(meeting.assignment.ranks.at(place)),
        lane_(meeting.lane(static_cast<int>(place))) {}

  void send(const std::string& request) override {
    meeting_.mailbox.send(rank_, Subject::to_helper, meeting_.round, request, lane_);
  }
  std::optional<std::string> poll() override {
    return meeting_.mailbox.take_from(rank_, Subject::from_helper, meeting_.round, lane_);
  }

 private:
  const Meeting& meeting_;
  int rank_;
  int lane_;
};

}  // namespace

std::vector<int> Meeting::own_places() const {
  std::vector<int> places;
  for (std::size_t place = 0; place < assignment.ranks.size(); ++place) {
    if (assignment.ranks[place] == mailbox.rank()) places.push_back(static_cast<int>(place));
  }
  return places;
}

std::vector<int> Meeting::other_ranks() const {
  std::vector<int> ranks = assignment.ranks;
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  std::erase(ranks, mailbox.rank());
  return ranks;
}

Helpers Meeting::with_the_others(Helpers own) const {
  while (own.size() < assignment.ranks.size())
    own.push_back(std::make_unique<RemoteHelper>(*this, own.size()));
  return own;
}

void Meeting::dismiss() const {
  for (std::size_t place = own_places().size(); place < assignment.ranks.size(); ++place)
    RemoteHelper(*this, place).send("");
}

void Meeting::relay(const std::function<Helpers()>& start) const {
  const int leader = assignment.ranks.front();
  const std::vector<int> places = own_places();
  const auto answer = [&](std::size_t own, const std::string& reply) {
    mailbox.send(leader, Subject::from_helper, round, reply, lane(places[own]));
  };
  try {
    const Helpers helpers = start();
    bool over = false;
    const auto pass_on = [&] {
      bool any = false;
      for (std::size_t own = 0; own < helpers.size() && !over; ++own) {
        const std::optional<std::string> reply = helpers[own]->poll();
        if (reply) answer(own, *reply);
        const auto request =
            mailbox.take_from(leader, Subject::to_helper, round, lane(places[own]));
        over = request && request->empty();
        if (request && !over) helpers[own]->send(*request);
        any = any || reply || request;
      }
      return any;
    };
    while (!over && poll_until(pass_on, deadline)) {
    }
    for (const auto& helper : helpers) helper->kill();
  } catch (const std::exception& error) {
    answer(0, process::failure_reply(
                  {.kind = FailureKind::internal, .message = what_happened(error)}));
  }
}

}  // namespace gpuvet::cluster
