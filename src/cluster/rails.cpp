#include "cluster/rails.hpp"

#include <numeric>

#include "cluster/pairing.hpp"
#include "fleet/rail_tests.hpp"
#include "model/topology.hpp"
#include "model/values/text.hpp"

namespace gpuvet::cluster {
namespace {

constexpr int most_rail_trials = 3;

/// The kind and the place of each port. An adapter in software has no address, and goes by its
/// order.
std::vector<std::string> layout_of(const RailNode& node) {
  std::vector<std::string> layout;
  for (const RdmaPort& port : node.ports) {
    const Nic& nic = *find_port(*node.machine, port.name);
    const std::string number =
        contains(port.name, ":") ? std::string(split(port.name, ':').back()) : "1";
    layout.push_back(fmt::format("{} {} {}", name_of(nic.kind),
                                 nic.software ? std::to_string(layout.size()) : nic.address,
                                 number));
  }
  return layout;
}

bool holds_all(const std::vector<std::string>& all, const std::vector<std::string>& some) {
  return std::ranges::all_of(some, [&](const std::string& each) { return has(all, each); });
}

class RailTester {
 public:
  RailTester(std::vector<RailNode>& nodes, const RoundRunner& run_round,
             std::vector<PairTest>& tests)
      : nodes_(nodes), run_round_(run_round), tests_(tests) {
    std::ranges::sort(nodes_, fleet::sorts_as_host,
                      [](const RailNode& node) { return node.machine->host; });
    for (int place = 0; place < std::ssize(nodes_); ++place) {
      machines_[host(place)] = node(place).machine;
      places_[host(place)] = place;
    }
  }

  std::vector<Skip> run() {
    const std::vector<int> all = in_use();
    for (const Pairs& pairs : ring_rounds(all)) run_pairs(pairs);
    // Both cross the cluster, and differ so that each node gets two partners there.
    if (all.size() > 3) run_pairs(distant_round(all, all.size() / 2));
    if (all.size() > 5) run_pairs(shifted_distant_round(all));
    for (int trial = 0; trial < most_rail_trials; ++trial) {
      fleet::grade_rail_tests(tests_, machines_);
      if (!run_pairs(next_trial())) break;
    }
    return std::move(skipped_);
  }

 private:
  RailNode& node(int place) { return nodes_.at(static_cast<std::size_t>(place)); }
  const std::string& host(int place) { return node(place).machine->host; }

  std::vector<int> in_use() {
    std::vector<int> places(nodes_.size());
    std::iota(places.begin(), places.end(), 0);
    std::erase_if(places,
                  [&](int place) { return node(place).lost || node(place).by_rail.empty(); });
    return places;
  }

  /// Each node of the first half meets the one after its partner of the round before.
  static Pairs shifted_distant_round(std::vector<int> places) {
    const auto half = places.begin() + std::ssize(places) / 2;
    std::rotate(half, half + 1, places.end());
    return distant_round(places, places.size() / 2);
  }

  /// A node outside a rail's main group needs two faulty tests with that group to be blamed. A
  /// faulty test within a group, or on a rail with no group, runs once more in case it was
  /// disturbed.
  Pairs next_trial() {
    std::map<int, std::set<int>> doubtful_rails;  // by node
    std::map<int, std::set<int>> bad_rails;
    Pairs repeats;
    for (const auto& [rail, groups] : fleet::group_rails(tests_)) {
      const bool has_main = groups.groups().front().size() > 1;
      std::map<std::size_t, int> witnesses;  // by group
      for (const PairTest* test : groups.faulty()) {
        const auto [first, last] =
            std::minmax({groups.group_of(test->hosts[0]), groups.group_of(test->hosts[1])});
        if (first == 0 && last > 0) ++witnesses[last];
        if (!has_main || first == last)
          repeats.emplace_back(places_.at(test->hosts[0]), places_.at(test->hosts[1]));
      }
      for (std::size_t group = 1; has_main && group < groups.groups().size(); ++group) {
        for (const std::string& member : groups.groups()[group])
          bad_rails[places_.at(member)].insert(rail);
        if (witnesses[group] < 2)
          doubtful_rails[places_.at(groups.groups()[group].front())].insert(rail);
      }
    }

    std::vector<int> free = in_use();
    Pairs pairs;
    const auto pair_up = [&](Pair pair) {
      pairs.push_back(pair);
      std::erase_if(free, [&](int place) { return place == pair.first || place == pair.second; });
    };
    for (const auto& [suspect, rails] : doubtful_rails) {
      const auto is_witness = [&, own = suspect, &wanted = rails](int place) {
        const auto is_sound = [&](int rail) {
          return node(place).by_rail.contains(rail) && !bad_rails[place].contains(rail);
        };
        return place != own && !met_.contains(std::minmax(place, own)) &&
               std::ranges::all_of(wanted, is_sound);
      };
      const auto partner = std::ranges::find_if(free, is_witness);
      if (partner != free.end() && has(free, suspect)) pair_up({*partner, suspect});
    }
    for (const Pair& pair : repeats) {
      if (has(free, pair.first) && has(free, pair.second) &&
          repeated_.insert(std::minmax(pair.first, pair.second)).second)
        pair_up(pair);
    }
    return pairs;
  }

  std::vector<int> common_rails(const Pair& pair) {
    std::vector<int> rails;
    for (const auto& [rail, port] : node(pair.first).by_rail) {
      if (node(pair.second).by_rail.contains(rail)) rails.push_back(rail);
    }
    return rails;
  }

  Assignment assignment_of(const Pair& pair) {
    Assignment assignment{.ranks = {node(pair.first).rank, node(pair.second).rank},
                          .hosts = {host(pair.first), host(pair.second)},
                          .ports = {{}, {}},
                          .checks = {Check::rdma},
                          .network_only = true};
    for (const int rail : common_rails(pair)) {
      RdmaPort& one = assignment.ports[0].emplace_back(node(pair.first).by_rail.at(rail));
      RdmaPort& other = assignment.ports[1].emplace_back(node(pair.second).by_rail.at(rail));
      one.size = other.size = std::min(one.size, other.size);
    }
    return assignment;
  }

  /// Returns whether there was a pair to run.
  bool run_pairs(Pairs pairs) {
    std::erase_if(pairs, [&](const Pair& pair) {
      return node(pair.first).lost || node(pair.second).lost || common_rails(pair).empty();
    });
    if (pairs.empty()) return false;
    std::map<int, Assignment> assignments;
    for (const Pair& pair : pairs)
      assignments[node(pair.first).rank] = assignments[node(pair.second).rank] =
          assignment_of(pair);
    std::map<int, Observations> seen = run_round_(assignments);
    for (const Pair& pair : pairs) {
      met_.insert(std::minmax(pair.first, pair.second));
      for (const int place : {pair.first, pair.second})
        node(place).lost = !seen.contains(node(place).rank);
      // What a lost node did to its partner is no evidence about that partner.
      if (!node(pair.first).lost && !node(pair.second).lost)
        record(pair, seen[node(pair.first).rank]);
    }
    ++round_;
    return true;
  }

  /// Splits what a pair saw by rail.
  void record(const Pair& pair, const Observations& seen) {
    for (const Skip& skip : seen.skipped) {
      if (reasons_.insert(skip.reason).second) skipped_.push_back(skip);
    }
    const std::vector<int> rails = common_rails(pair);
    for (std::size_t place = 0; place < rails.size() && seen.host_states.size() == 2; ++place) {
      PairTest& test = tests_.emplace_back(PairTest{
          .hosts = {host(pair.first), host(pair.second)},
          .round = round_,
          .rail = rails[place],
          .ports = {seen.host_states[0].nics.at(place), seen.host_states[1].nics.at(place)}});
      const auto is_own = [&](const auto& each) { return each.nics.at(0) == test.ports[0].name; };
      std::ranges::copy_if(seen.measurements, std::back_inserter(test.seen.measurements), is_own);
      std::ranges::copy_if(seen.defects, std::back_inserter(test.seen.defects), is_own);
      std::ranges::copy_if(seen.failures, std::back_inserter(test.seen.failures), is_own);
    }
  }

  std::vector<RailNode>& nodes_;
  const RoundRunner& run_round_;
  std::vector<PairTest>& tests_;
  fleet::Machines machines_;
  std::map<std::string, int> places_;
  std::set<Pair> met_;
  std::set<Pair> repeated_;
  std::vector<Skip> skipped_;
  std::set<std::string> reasons_;  ///< of `skipped_`
  int round_ = 0;
};

}  // namespace

std::vector<RdmaPort> ports_between_nodes(const Report& report, std::string_view hca_list) {
  const Machine& machine = report.machine;
  std::vector<int> gpus = report.request.devices;
  std::erase_if(gpus, [&](int gpu) { return is_busy(machine.gpu(gpu)); });
  std::vector<RdmaPort> ports;
  for (const RdmaPort& port : rdma_ports(machine, gpus)) {
    const Nic& nic = *find_port(machine, port.name);
    if (nic.kind != NicKind::efa && is_selected_by(hca_list, port.name))
      ports.push_back(is_beside_a_gpu(machine, nic) ? port : on_host(port));
  }
  return ports;
}

void assign_rails(std::vector<RailNode>& nodes) {
  std::map<std::vector<std::string>, std::size_t> votes;
  for (const RailNode& node : nodes) ++votes[layout_of(node)];
  if (votes.empty()) return;
  const std::vector<std::string> usual = std::ranges::max_element(votes, {}, [](const auto& each) {
                                           return std::pair(each.second, each.first.size());
                                         })->first;

  std::vector<std::string> rails = usual;
  const auto same_kind = [](const std::string& one, const std::string& other) {
    return split(one, ' ').front() == split(other, ' ').front();
  };
  for (RailNode& node : nodes) {
    std::vector<std::string> layout = layout_of(node);
    if (!holds_all(usual, layout) && !holds_all(layout, usual)) {
      if (!std::ranges::equal(layout, usual, same_kind)) continue;
      layout = usual;
    }
    for (std::size_t place = 0; place < layout.size(); ++place) {
      if (!has(rails, layout[place])) rails.push_back(layout[place]);
      node.by_rail[static_cast<int>(std::ranges::find(rails, layout[place]) - rails.begin())] =
          node.ports[place];
    }
  }
}

std::vector<Skip> run_rails(std::vector<RailNode>& nodes, const RoundRunner& run_round,
                            std::vector<PairTest>& tests) {
  return RailTester(nodes, run_round, tests).run();
}

std::map<std::string, std::vector<std::string>> untested_rails(const std::vector<RailNode>& nodes,
                                                               const std::vector<PairTest>& tests) {
  std::set<std::pair<std::string_view, int>> met;
  for (const PairTest& test : tests) {
    for (const std::string& host : test.hosts) met.emplace(host, test.rail);
  }
  std::map<std::string, std::vector<std::string>> hosts;
  for (const RailNode& node : nodes) {
    const std::string& host = node.machine->host;
    std::vector<std::string_view> left;
    for (const auto& [rail, port] : node.by_rail) {
      if (!node.lost && !met.contains({host, rail})) left.emplace_back(port.name);
    }
    if (node.by_rail.empty())
      hosts["its ports are unlike the other nodes'; name the fabric's in NCCL_IB_HCA"].push_back(
          host);
    if (!left.empty())
      hosts[fmt::format("no other node had a port to meet {}",
                        left.size() == node.by_rail.size()
                            ? "its own"
                            : fmt::format("{}", fmt::join(left, ", ")))]
          .push_back(host);
  }
  return hosts;
}

}  // namespace gpuvet::cluster
