#include "cluster/across.hpp"

#include "cluster/pairing.hpp"
#include "fleet/pair_tests.hpp"
#include "judge/nccl_transport.hpp"
#include "model/topology.hpp"

namespace gpuvet::cluster {
namespace {

/// When healthy nodes are so few that more trials are needed, the fault is the fabric's.
constexpr int most_trial_rounds = 8;

void add_gpu(Assignment& assignment, const Participant& owner, std::size_t rail) {
  const bool rdma = owner.machine != nullptr && !owner.machine->nics.empty();
  assignment.rdma = rdma && (assignment.rdma || assignment.ranks.empty());
  assignment.scale = owner.scale;
  assignment.ranks.push_back(owner.rank);
  assignment.gpus.push_back(owner.gpus[rail]);
  assignment.uuids.push_back(owner.uuids[rail]);
  assignment.hosts.push_back(owner.host);
}

/// A job sends through the GPUs that are beside an adapter, and the others relay their data to
/// them.
std::set<std::size_t> rails_of(const Participant& node) {
  const std::vector<int> senders =
      node.machine == nullptr ? node.gpus : gpus_beside_adapters(*node.machine, node.gpus);
  std::set<std::size_t> rails;
  for (std::size_t rail = 0; rail < node.gpus.size(); ++rail) {
    if (has(senders, node.gpus[rail])) rails.insert(rail);
  }
  return rails;
}

fleet::Machines machines_of(const std::vector<Participant>& participants) {
  fleet::Machines machines;
  for (const Participant& each : participants) {
    if (each.machine != nullptr) machines[each.host] = each.machine;
  }
  return machines;
}

class PairTester {
 public:
  PairTester(std::vector<Participant>& participants, const RoundRunner& run_round,
             std::vector<PairTest>& pair_tests)
      : participants_(participants),
        run_round_(run_round),
        pair_tests_(pair_tests),
        machines_(machines_of(participants)) {
    for (const Participant& each : participants) {
      models_[each.host] = each.model;
      const std::set<std::size_t>& own = rails_by_place_.emplace_back(rails_of(each));
      rails_.insert(own.begin(), own.end());
    }
  }

  void run(bool all_pairs) {
    for (const std::size_t rail : rails_) {
      for (const Pairs& pairs : ring_rounds(on_rail(rail))) run_pairs(pairs, rail);
      if (rail != *rails_.begin()) continue;
      run_pairs(second_neighbour_round(on_rail(rail)), rail);
      // An exercise that started on no pair is dropped, or it would time out on every rail.
      for (const Check check : fleet::set_aside_unstarted(pair_tests_)) {
        for (Participant& each : participants_) std::erase(each.checks, check);
      }
    }
    if (all_pairs && !rails_.empty()) run_tournament();
    for (const std::size_t rail : rails_) try_suspects(rail);
    fleet::grade_pair_tests(pair_tests_, models_);
  }

 private:
  Participant& participant(int place) { return participants_.at(static_cast<std::size_t>(place)); }

  bool is_on_rail(int place, std::size_t rail) const {
    return rails_by_place_.at(static_cast<std::size_t>(place)).contains(rail);
  }

  /// Each round takes the next rail. A pair that lacks it takes the first rail that both have.
  void run_tournament() {
    const std::vector<std::size_t> rails(rails_.begin(), rails_.end());
    const std::vector<int> everyone = on_rail(rails.front());
    for (std::size_t round = 0;; ++round) {
      Pairs pairs = tournament_round(everyone, round);
      if (pairs.empty()) return;
      const std::size_t rail = rails[round % rails.size()];
      const auto lacks_rail = [&](const Pair& pair) {
        return !is_on_rail(pair.first, rail) || !is_on_rail(pair.second, rail);
      };
      Pairs lacking;
      std::ranges::copy_if(pairs, std::back_inserter(lacking), lacks_rail);
      std::erase_if(pairs, lacks_rail);
      run_pairs(pairs, rail);
      run_pairs(lacking, rails.front());
    }
  }

  std::vector<int> on_rail(std::size_t rail) {
    std::vector<int> places;
    for (int place = 0; place < std::ssize(participants_); ++place) {
      const Participant& each = participant(place);
      if (!each.lost && !each.checks.empty() && is_on_rail(place, rail)) places.push_back(place);
    }
    return places;
  }

  void try_suspects(std::size_t rail) {
    std::set<int> tried;
    for (int round = 0; round < most_trial_rounds; ++round) {
      fleet::set_aside_unstarted(pair_tests_);
      fleet::grade_pair_tests(pair_tests_, models_);
      const auto good = fleet::port_health(pair_tests_).healthy;
      std::vector<int> healthy;
      std::vector<int> suspects;
      for (const int place : on_rail(rail)) {
        if (good.contains({participant(place).host, static_cast<int>(rail)})) {
          healthy.push_back(place);
        } else if (!tried.contains(place)) {
          suspects.push_back(place);
        }
      }
      // While no node is known to be healthy, try the pairs that have not run yet.
      const Pairs pairs = healthy.empty() ? untested_pairs_among(suspects, rail)
                                          : trial_round(suspects, healthy, tested_[rail]);
      if (pairs.empty()) return;
      for (const Pair& pair : pairs) {
        if (!healthy.empty()) tried.insert(pair.second);
      }
      run_pairs(pairs, rail);
    }
  }

  Pairs untested_pairs_among(const std::vector<int>& places, std::size_t rail) {
    for (std::size_t round = 0;; ++round) {
      Pairs pairs = tournament_round(places, round);
      if (pairs.empty()) return {};
      std::erase_if(pairs, [&](const Pair& pair) {
        return tested_[rail].contains(pair) || tested_[rail].contains({pair.second, pair.first});
      });
      if (!pairs.empty()) return pairs;
    }
  }

  std::vector<Check> common_checks(const Pair& pair) {
    std::vector<Check> checks = participant(pair.first).checks;
    std::erase_if(checks,
                  [&](Check check) { return !has(participant(pair.second).checks, check); });
    return checks;
  }

  /// A pair whose library was slow to start runs again with longer, and only that run counts.
  void run_pairs(Pairs pairs, std::size_t rail, bool patient = false) {
    std::erase_if(pairs, [&](const Pair& pair) {
      return participant(pair.first).lost || participant(pair.second).lost ||
             common_checks(pair).empty();
    });
    if (pairs.empty()) return;
    std::map<int, Assignment> assignments;
    for (const Pair& pair : pairs) {
      const Participant& one = participant(pair.first);
      const Participant& other = participant(pair.second);
      Assignment assignment{
          .checks = common_checks(pair), .network_only = true, .patient = patient};
      add_gpu(assignment, one, rail);
      add_gpu(assignment, other, rail);
      assignments[one.rank] = assignments[other.rank] = assignment;
    }
    std::map<int, Observations> seen = run_round_(assignments);
    Pairs slow_to_start;
    for (const Pair& pair : pairs) {
      Participant& one = participant(pair.first);
      Participant& other = participant(pair.second);
      one.lost = !seen.contains(one.rank);
      other.lost = !seen.contains(other.rank);
      // What a lost node did to its partner is no evidence about that partner.
      if (one.lost || other.lost) continue;
      Observations& result = seen[one.rank];
      if (!patient && result.defects.empty() &&
          std::ranges::any_of(result.failures, is_slow_start)) {
        slow_to_start.push_back(pair);
        continue;
      }
      tested_[rail].insert(pair);
      pair_tests_.push_back({{one.host, other.host},
                             assignments[one.rank].gpus,
                             round_,
                             static_cast<int>(rail),
                             std::move(result)});
      fleet::excuse_slow_starts(pair_tests_.back());
      fleet::hold_to_line_rate(pair_tests_.back(), machines_);
    }
    ++round_;
    run_pairs(slow_to_start, rail, true);
  }

  std::vector<Participant>& participants_;
  const RoundRunner& run_round_;
  std::vector<PairTest>& pair_tests_;
  fleet::Machines machines_;
  std::map<std::string, std::string> models_;
  std::set<std::size_t> rails_;  ///< of any node
  std::vector<std::set<std::size_t>> rails_by_place_;
  std::map<std::size_t, std::set<Pair>> tested_;  ///< by rail
  int round_ = 0;
};

}  // namespace

void run_across(std::vector<Participant>& participants, bool all_pairs,
                const RoundRunner& run_round, std::vector<PairTest>& pair_tests) {
  PairTester(participants, run_round, pair_tests).run(all_pairs);
}

std::vector<int> untested_gpus(const Participant& node, const std::vector<PairTest>& pair_tests) {
  std::set<std::size_t> rails = rails_of(node);
  for (const PairTest& pair_test : pair_tests) {
    if (has(pair_test.hosts, node.host)) rails.erase(static_cast<std::size_t>(pair_test.rail));
  }
  std::vector<int> gpus;
  gpus.reserve(rails.size());
  for (const std::size_t rail : rails) gpus.push_back(node.gpus[rail]);
  return gpus;
}

std::optional<PairTest> run_together(std::vector<Participant>& participants,
                                     const std::vector<PairTest>& pair_tests,
                                     const RoundRunner& run_round) {
  const std::set<fleet::Port> healthy = fleet::port_health(pair_tests).healthy;
  std::map<bool, std::set<std::string_view>> on_sockets;
  for (const PairTest& pair_test : pair_tests) {
    for (const NcclSetup& setup : pair_test.seen.nccl)
      on_sockets[judge::uses_sockets(setup)].insert(setup.host);
  }
  // One job cannot mix transports.
  const std::set<std::string_view>& alike = on_sockets[on_sockets[false].size() < 2];

  // A large job is slow to start, and is not repeated.
  Assignment assignment{.checks = {Check::nccl}, .patient = true};
  std::vector<Participant*> members;
  for (Participant& each : participants) {
    bool fit = !each.lost && has(each.checks, Check::nccl) && alike.contains(each.host);
    for (const std::size_t rail : rails_of(each))
      fit = fit && healthy.contains({each.host, static_cast<int>(rail)});
    if (!fit) continue;
    members.push_back(&each);
    for (std::size_t rail = 0; rail < each.gpus.size(); ++rail) add_gpu(assignment, each, rail);
  }
  if (assignment.ranks.size() <= 2 || assignment.same_node()) return std::nullopt;

  std::map<int, Assignment> assignments;
  for (const Participant* member : members) assignments[member->rank] = assignment;
  std::map<int, Observations> seen = run_round(assignments);
  for (Participant* member : members) member->lost = !seen.contains(member->rank);
  if (std::ranges::any_of(members, &Participant::lost)) return std::nullopt;
  PairTest together{assignment.hosts, assignment.gpus, pair_tests.back().round + 1, 0,
                    std::move(seen[members.front()->rank])};
  fleet::hold_to_line_rate(together, machines_of(participants));
  return together;
}

}  // namespace gpuvet::cluster
