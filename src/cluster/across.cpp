#include "cluster/across.hpp"

#include "cluster/pairing.hpp"
#include "fleet/network.hpp"

namespace gpuvet::cluster {
namespace {

/// When sound nodes are so few that more trials are needed, the fault is the fabric's.
constexpr int most_trial_rounds = 8;

class Across {
 public:
  Across(std::vector<Participant>& participants, const RoundRunner& run_round)
      : participants_(participants), run_round_(run_round) {
    for (const Participant& each : participants) {
      models_[each.host] = each.model;
      rails_ = std::max(rails_, each.gpus.size());
    }
    met_.resize(rails_);
  }

  std::vector<Crossing> run(bool all_pairs) {
    for (std::size_t rail = 0; rail < rails_; ++rail) {
      for (const Pairs& pairs : ring_rounds(on_rail(rail))) meet(pairs, rail);
      if (rail == 0) meet(leaping_round(on_rail(rail)), rail);
      // What is wrong everywhere need not be waited for on every rail.
      if (rail == 0 && std::none_of(crossings_.begin(), crossings_.end(), has_started) &&
          !crossings_.empty())
        return std::move(crossings_);
    }
    const std::vector<int> everyone = on_rail(0);
    for (std::size_t round = 0; all_pairs; ++round) {
      const Pairs pairs = tournament_round(everyone, round);
      if (pairs.empty()) break;
      meet(pairs, round % rails_);
    }
    for (std::size_t rail = 0; rail < rails_; ++rail) try_suspects(rail);
    return std::move(crossings_);
  }

 private:
  static bool has_started(const Crossing& crossing) {
    return !crossing.seen.proofs.empty() || !crossing.seen.defects.empty();
  }

  Participant& participant(int place) { return participants_.at(static_cast<std::size_t>(place)); }

  std::vector<int> on_rail(std::size_t rail) {
    std::vector<int> places;
    for (int place = 0; place < std::ssize(participants_); ++place) {
      if (!participant(place).lost && participant(place).gpus.size() > rail)
        places.push_back(place);
    }
    return places;
  }

  void try_suspects(std::size_t rail) {
    std::set<int> tried;
    for (int round = 0; round < most_trial_rounds; ++round) {
      fleet::grade_crossings(crossings_, models_);
      const auto good = fleet::standing_of(crossings_).sound;
      std::vector<int> sound;
      std::vector<int> suspects;
      for (const int place : on_rail(rail)) {
        if (good.contains({participant(place).host, static_cast<int>(rail)})) {
          sound.push_back(place);
        } else if (!tried.contains(place)) {
          suspects.push_back(place);
        }
      }
      // With no sound node yet, those that have not met may be.
      const Pairs pairs = sound.empty() ? strangers_among(suspects, rail)
                                        : trial_round(suspects, sound, met_[rail]);
      if (pairs.empty()) return;
      for (const Pair& pair : pairs) {
        if (!sound.empty()) tried.insert(pair.second);
      }
      meet(pairs, rail);
    }
  }

  Pairs strangers_among(const std::vector<int>& places, std::size_t rail) const {
    for (std::size_t round = 0;; ++round) {
      Pairs pairs = tournament_round(places, round);
      if (pairs.empty()) return {};
      std::erase_if(pairs, [&](const Pair& pair) {
        return met_[rail].contains(pair) || met_[rail].contains({pair.second, pair.first});
      });
      if (!pairs.empty()) return pairs;
    }
  }

  void meet(Pairs pairs, std::size_t wanted_rail) {
    std::erase_if(pairs, [&](const Pair& pair) {
      return participant(pair.first).lost || participant(pair.second).lost;
    });
    if (pairs.empty()) return;
    const auto rail_of = [&](const Pair& pair) {
      return wanted_rail %
             std::min(participant(pair.first).gpus.size(), participant(pair.second).gpus.size());
    };
    std::map<int, Assignment> assignments;
    for (const Pair& pair : pairs) {
      const Participant& one = participant(pair.first);
      const Participant& other = participant(pair.second);
      const std::size_t rail = rail_of(pair);
      assignments[one.rank] = assignments[other.rank] = {{one.rank, other.rank},
                                                         {one.gpus[rail], other.gpus[rail]},
                                                         {one.uuids[rail], other.uuids[rail]},
                                                         one.scale,
                                                         one.host == other.host};
    }
    std::map<int, Observations> seen = run_round_(assignments);
    for (const Pair& pair : pairs) {
      Participant& one = participant(pair.first);
      Participant& other = participant(pair.second);
      one.lost = !seen.contains(one.rank);
      other.lost = !seen.contains(other.rank);
      // What a lost node did to its partner is no evidence about that partner.
      if (one.lost || other.lost) continue;
      met_[rail_of(pair)].insert(pair);
      crossings_.push_back({{one.host, other.host},
                            assignments[one.rank].gpus,
                            round_,
                            static_cast<int>(rail_of(pair)),
                            std::move(seen[one.rank])});
    }
    ++round_;
  }

  std::vector<Participant>& participants_;
  const RoundRunner& run_round_;
  std::map<std::string, std::string> models_;
  std::size_t rails_ = 0;
  std::vector<std::set<Pair>> met_;  ///< by rail
  std::vector<Crossing> crossings_;
  int round_ = 0;
};

}  // namespace

std::vector<Crossing> run_across(std::vector<Participant>& participants, bool all_pairs,
                                 const RoundRunner& run_round) {
  return Across(participants, run_round).run(all_pairs);
}

}  // namespace gpuvet::cluster
