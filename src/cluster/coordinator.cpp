#include "cluster/coordinator.hpp"

#include <fmt/format.h>

#include "cluster/across.hpp"
#include "fleet/rules.hpp"
#include "model/topology.hpp"
#include "model/values/hosts.hpp"
#include "model/values/usage_error.hpp"

namespace gpuvet::cluster {
namespace {

class Coordinator {
 public:
  Coordinator(Mailbox& mailbox, const RankSetup& setup)
      : mailbox_(mailbox), setup_(setup), results_(setup.ranks.size()) {
    evidence_.request = setup.request;
    evidence_.request.command = Command::cluster;
    evidence_.request.across = setup.across;
    std::set<std::string_view> nodes;
    for (int rank = 0; rank < std::ssize(setup.ranks); ++rank) {
      if (nodes.insert(greeting(rank).identity).second) checkers_.push_back(rank);
    }
  }

  Ending run(Clock::time_point deadline) {
    gather(deadline);
    if (setup_.across && mailbox_.rank() > 0)
      skip("across: it was given up when rank 0 fell silent");
    if (setup_.across && mailbox_.rank() == 0) go_across();
    tell_all({.closing = true});
    fill_survey();
    const int status = setup_.deliver(std::move(evidence_));
    // Ranks that went on to close would wait for the lost one, and fill the log when they are
    // ended.
    if (silent_.empty()) tell_all({.over = true});
    return {status, silent_.empty()};
  }

 private:
  const Greeting& greeting(int rank) const {
    return setup_.ranks.at(static_cast<std::size_t>(rank));
  }
  std::optional<NodeResult>& result(int rank) {
    return results_.at(static_cast<std::size_t>(rank));
  }
  void skip(const std::string& reason) {
    evidence_.skipped.push_back({Check::pes, reason, {}, true});
  }

  void gather(Clock::time_point deadline) {
    // Those before this one were coordinators, and fell silent.
    std::size_t awaited = results_.size() - static_cast<std::size_t>(mailbox_.rank());
    const auto take_one = [&] {
      const std::optional<Message> message = mailbox_.take(Subject::report, mailbox_.rank());
      if (!message || message->from < mailbox_.rank()) return false;
      --awaited;
      try {
        decode(message->body, result(message->from).emplace());
      } catch (const UsageError& error) {
        result(message->from).reset();
        silent_[message->from] = fmt::format("Its report arrived damaged: {}.", error.what());
      }
      return true;
    };
    while (awaited > 0 && poll_until(take_one, deadline)) {
    }
    for (int rank = 0; rank < std::ssize(results_); ++rank) {
      if (!result(rank)) silent_.emplace(rank, "Its rank had not answered by the deadline.");
    }
  }

  void tell_all(RoundOrder order, const std::map<int, Assignment>& assignments = {}) {
    for (int rank = 0; rank < std::ssize(results_); ++rank) {
      if (rank == mailbox_.rank()) continue;
      const auto own = assignments.find(rank);
      order.assignment = own == assignments.end() ? std::nullopt : std::optional(own->second);
      // A rank that was only late must hear too, or it would take over.
      mailbox_.send(rank, Subject::order, mailbox_.rank(), encode(order));
    }
  }

  std::map<int, Observations> run_round(const std::map<int, Assignment>& assignments) {
    const int round = round_++;
    const auto deadline = after(longest_round(setup_));
    tell_all({.round = round}, assignments);
    std::map<int, Observations> seen;
    if (const auto own = assignments.find(mailbox_.rank()); own != assignments.end())
      seen[own->first] = cross(mailbox_, round, own->second, setup_.crossing);
    const auto take_one = [&] {
      const std::optional<Message> message = mailbox_.take(Subject::crossing, round);
      if (message) decode(message->body, seen[message->from]);
      return message.has_value();
    };
    while (seen.size() < assignments.size() && poll_until(take_one, deadline)) {
    }
    return seen;
  }

  static Participant participant_of(int rank, const Report& report) {
    Participant participant{rank, report.machine.host, fleet::model_of(report.machine),
                            report.machine.scale};
    for (const int index : report.request.devices) {
      participant.gpus.push_back(index);
      participant.uuids.push_back(report.machine.gpu(index).uuid);
    }
    return participant;
  }

  std::vector<Participant> find_participants() {
    std::vector<Participant> participants;
    std::map<std::string, std::vector<std::string>> hindered;
    for (const int rank : checkers_) {
      if (!result(rank) || !result(rank)->report) continue;
      const Report& report = *result(rank)->report;
      const std::vector<int>& gpus = report.request.devices;
      const auto busy = [&](int gpu) { return is_busy(report.machine.gpu(gpu)); };
      std::string obstacle = result(rank)->obstacle;
      // It is named already, and would only cast doubt on its partners.
      if (report.verdict == Verdict::fail) continue;
      if (gpus.empty()) obstacle = "no GPU was checked";
      if (std::any_of(gpus.begin(), gpus.end(), busy)) obstacle = "a GPU is busy";
      obstacle.empty() ? participants.push_back(participant_of(rank, report))
                       : hindered[obstacle].push_back(greeting(rank).host);
    }
    for (const auto& [obstacle, hosts] : hindered)
      skip(fmt::format("across {}: {}", compact_hosts(hosts), obstacle));
    return participants;
  }

  /// On a lone node two ranks can still meet, which tries all but the network.
  void add_second_rank(std::vector<Participant>& participants) {
    Participant second = participants.front();
    second.rank = 1;
    second.gpus = {second.gpus.back()};
    second.uuids = {second.uuids.back()};
    participants.front().gpus.resize(1);
    participants.push_back(second);
    evidence_.notes.emplace_back(
        "All ranks are on one node, so the PEs of ranks 0 and 1 met inside it.");
  }

  void go_across() {
    std::vector<Participant> participants = find_participants();
    if (checkers_.size() == 1 && participants.size() == 1 && results_.size() > 1 && result(1))
      add_second_rank(participants);
    evidence_.crossings =
        run_across(participants, setup_.request.level == Level::deep,
                   [&](const auto& assignments) { return run_round(assignments); });
    std::set<std::string_view> crossed;
    for (const Crossing& crossing : evidence_.crossings)
      crossed.insert(crossing.hosts.begin(), crossing.hosts.end());
    for (const Participant& participant : participants) {
      if (participant.lost)
        silent_[participant.rank] = "Its rank stopped answering while it worked with another node.";
      if (!participant.lost && !crossed.contains(participant.host))
        skip(fmt::format("across {}: there is no sound node to meet", participant.host));
    }
  }

  void fill_survey() {
    const std::set<int> checkers(checkers_.begin(), checkers_.end());
    for (const auto& [rank, why] : silent_) {
      if (checkers.contains(rank)) evidence_.lost.push_back({greeting(rank).host, why});
      if (!checkers.contains(rank)) {
        evidence_.notes.push_back(
            fmt::format("Rank {} on {}, which had no node to check, did not answer.", rank,
                        greeting(rank).host));
      }
    }
    evidence_.nodes.reserve(checkers_.size());
    for (const int rank : checkers_) {
      Report& node = evidence_.nodes.emplace_back();
      if (result(rank) && result(rank)->report) {
        node = std::move(*result(rank)->report);
        continue;
      }
      // So that every node has its place, in the order of the ranks.
      node = fleet::lost_node(greeting(rank).host);
    }
  }

  Mailbox& mailbox_;
  const RankSetup& setup_;
  std::vector<int> checkers_;  ///< the first rank of each node
  std::vector<std::optional<NodeResult>> results_;
  std::map<int, std::string> silent_;  ///< by rank, with a sentence
  fleet::FleetEvidence evidence_;
  int round_ = 0;
};

}  // namespace

Ending coordinate(Mailbox& mailbox, const RankSetup& setup, Clock::time_point deadline) {
  return Coordinator(mailbox, setup).run(deadline);
}

}  // namespace gpuvet::cluster
