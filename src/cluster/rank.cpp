#include "cluster/rank.hpp"

#include <set>

#include "model/values/text.hpp"

namespace gpuvet::cluster {
namespace {

/// Writing the report of ten thousand nodes to a slow disk.
constexpr Seconds longest_closing{600};

/// False when the coordinator has fallen silent. `done` gathers the pair tests that it passes on.
bool follow(Mailbox& mailbox, int coordinator, const RankSetup& setup, Clock::time_point deadline,
            PairTests& done) {
  for (;;) {
    std::optional<Message> message;
    if (!poll_until(
            [&] { return (message = mailbox.take(Subject::order, coordinator)).has_value(); },
            deadline))
      return false;
    RoundOrder order;
    decode(message->body, order);
    if (order.over) return true;
    std::ranges::move(order.done.of_rails, std::back_inserter(done.of_rails));
    std::ranges::move(order.done.of_gpus, std::back_inserter(done.of_gpus));
    deadline = after(order.closing ? longest_closing : longest_round(setup) + setup.grace);
    if (!order.assignment) continue;
    mailbox.send(
        coordinator, Subject::pair_test, order.round,
        encode(run_assignment(mailbox, order.round, *order.assignment, setup.across_settings)));
  }
}

}  // namespace

void make_host_names_unique(std::vector<Handshake>& ranks) {
  std::map<std::string, std::string> by_identity;
  std::set<std::string> taken;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const auto [node, fresh] = by_identity.try_emplace(ranks[rank].identity, ranks[rank].host);
    while (fresh && !taken.insert(node->second).second)
      node->second += "-rank" + std::to_string(rank);
    ranks[rank].host = node->second;
  }
}

bool checks_its_node(const std::vector<Handshake>& ranks, int rank) {
  const std::string& own = ranks.at(static_cast<std::size_t>(rank)).identity;
  return std::none_of(ranks.begin(), ranks.begin() + rank,
                      [&](const Handshake& other) { return other.identity == own; });
}

RankExit take_part(Transport& transport, const RankSetup& setup) {
  Clock::time_point deadline = after(setup.time_limit + setup.grace);
  Mailbox mailbox(transport);
  NodeResult result{.obstacles = setup.obstacles, .hca_list = setup.hca_list};
  if (checks_its_node(setup.ranks, transport.rank())) result.report = setup.check();
  const std::string message = encode(result);
  PairTests done;
  for (int coordinator = 0;; ++coordinator) {
    // The reports are on their way only once their coordinator asks for them.
    deadline = std::max(deadline, after(setup.grace));
    mailbox.send(coordinator, Subject::report, coordinator, message);
    if (coordinator == transport.rank())
      return coordinate(mailbox, setup, deadline, std::move(done));
    if (follow(mailbox, coordinator, setup, after(setup.grace, deadline), done)) return {};
  }
}

}  // namespace gpuvet::cluster
