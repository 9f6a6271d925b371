#include "fleet/rail_blame.hpp"

#include "judge/ports.hpp"

namespace gpuvet::fleet {
namespace {

using RailTests = std::vector<const PairTest*>;

/// With one cable in a hundred bad, three bad ones side by side still happen in a large cluster.
constexpr std::size_t fewest_behind_a_switch = 4;

/// The host whose own link went down or counted errors in the test, if that is only one.
const std::string* end_with_link_errors(const PairTest& test) {
  const auto shows = [&](std::size_t end) {
    const NicState& port = test.ports.at(end);
    return port.state == PortState::down ||
           (judge::shows_own_link(port) &&
            judge::severity_of_rises(port, Seconds{1}) > Severity::info);
  };
  return shows(0) == shows(1) ? nullptr : &test.hosts[shows(0) ? 0 : 1];
}

class RailBlame {
 public:
  RailBlame(int rail, const RailGroups& groups, std::vector<RailCulprit>& culprits)
      : rail_(rail), groups_(groups), left_(groups.faulty()), culprits_(culprits) {}

  void run() {
    blame_ports();
    if (groups_.groups().front().size() < 2)
      return add(NetworkPart::rail, all_hosts(), [](const PairTest&) { return true; });
    blame_cut_off_groups();
    blame_unsteady_ports();
    while (!left_.empty()) {
      const std::vector<std::string> pair = left_.front()->hosts;
      add(NetworkPart::path, pair,
          [&](const PairTest& test) { return std::ranges::is_permutation(test.hosts, pair); });
    }
  }

 private:
  std::vector<std::string> all_hosts() const {
    std::vector<std::string> hosts;
    for (const std::vector<std::string>& group : groups_.groups())
      hosts.insert(hosts.end(), group.begin(), group.end());
    std::ranges::sort(hosts, sorts_as_host);
    return hosts;
  }

  /// Blames the part for the tests that it `explains`, if any are left.
  void add(NetworkPart part, std::vector<std::string> hosts,
           const std::function<bool(const PairTest&)>& explains) {
    RailCulprit culprit{part, std::move(hosts), {rail_}};
    std::erase_if(left_, [&](const PairTest* test) {
      if (explains(*test)) culprit.tests.push_back(test);
      return !culprit.tests.empty() && culprit.tests.back() == test;
    });
    if (!culprit.tests.empty()) culprits_.push_back(std::move(culprit));
  }

  /// A port is to blame when its own link shows the fault, or when it did well with nobody and a
  /// healthy port is its witness.
  void blame_ports() {
    std::map<std::string, RailTests> by_host;
    for (const PairTest* test : left_) {
      for (std::size_t end = 0; end < 2; ++end) {
        const std::string& host = test->hosts[end];
        if ((!groups_.is_healthy(host) && groups_.is_healthy(test->hosts[1 - end])) ||
            end_with_link_errors(*test) == &host)
          by_host[host].push_back(test);
      }
    }
    if (by_host.empty()) return;
    std::vector<std::string> run;
    const auto close_run = [&] {
      const bool shares_switch = run.size() >= fewest_behind_a_switch;
      for (const std::string& host : run) {
        if (!shares_switch || &host == &run.front())
          culprits_.push_back({shares_switch ? NetworkPart::group : NetworkPart::port,
                               shares_switch ? run : std::vector{host},
                               {rail_}});
        culprits_.back().tests.insert(culprits_.back().tests.end(), by_host[host].begin(),
                                      by_host[host].end());
      }
      run.clear();
    };
    for (const std::string& host : all_hosts()) {
      by_host.contains(host) ? run.push_back(host) : close_run();
    }
    close_run();
    std::erase_if(left_, [&](const PairTest* test) {
      // A port that did well with others explains only the tests in which its link showed the
      // fault.
      return std::ranges::any_of(test->hosts, [&](const std::string& host) {
        return by_host.contains(host) && (!groups_.is_healthy(host) || has(by_host[host], test));
      });
    });
  }

  void blame_cut_off_groups() {
    const std::vector<std::vector<std::string>>& all = groups_.groups();
    const auto crosses = [&](const PairTest& test) {
      return groups_.group_of(test.hosts[0]) != groups_.group_of(test.hosts[1]);
    };
    std::size_t healthy = 0;
    for (const std::vector<std::string>& group : all)
      healthy += group.size() > 1 ? group.size() : 0;
    if (all.front().size() * 2 <= healthy) return add(NetworkPart::spine, all_hosts(), crosses);
    for (std::size_t group = 1; group < all.size() && all[group].size() > 1; ++group) {
      add(NetworkPart::uplinks, all[group], [&](const PairTest& test) {
        return crosses(test) && (groups_.group_of(test.hosts[0]) == group ||
                                 groups_.group_of(test.hosts[1]) == group);
      });
    }
  }

  /// A fault that comes and goes leaves its port among the healthy ones. It shows in the port that
  /// several faulty pairs have in common.
  void blame_unsteady_ports() {
    for (;;) {
      std::map<std::string, std::set<std::string_view>> partners;
      for (const PairTest* test : left_) {
        partners[test->hosts[0]].insert(test->hosts[1]);
        partners[test->hosts[1]].insert(test->hosts[0]);
      }
      const auto most = std::ranges::max_element(
          partners, {}, [](const auto& each) { return each.second.size(); });
      if (most == partners.end() || most->second.size() < 2) return;
      add(NetworkPart::port, {most->first},
          [&](const PairTest& test) { return has(test.hosts, most->first); });
    }
  }

  int rail_;
  const RailGroups& groups_;
  RailTests left_;  ///< the faulty tests that nothing explains yet
  std::vector<RailCulprit>& culprits_;
};

/// The same nodes on several rails are one culprit. So is a node, when all its ports are to blame.
std::vector<RailCulprit> join_rails(std::vector<RailCulprit> culprits,
                                    const std::vector<PairTest>& tests) {
  std::map<std::string_view, std::set<int>> sound_rails;
  std::map<std::string_view, std::set<int>> bad_rails;
  for (const PairTest& test : tests) {
    for (const std::string& host : test.hosts) {
      if (test.status != Status::unjudged) sound_rails[host].insert(test.rail);
    }
  }
  for (const RailCulprit& each : culprits) {
    if (each.part != NetworkPart::port) continue;
    const auto own = sound_rails.find(each.hosts.front());
    own->second.erase(*each.rails.begin());
    bad_rails[own->first].insert(*each.rails.begin());
  }

  std::vector<RailCulprit> joined;
  std::map<std::pair<NetworkPart, std::vector<std::string>>, std::size_t> places;
  for (RailCulprit& each : culprits) {
    const std::string& host = each.hosts.front();
    if (each.part == NetworkPart::port && sound_rails.at(host).empty() &&
        bad_rails.at(host).size() > 1)
      each.part = NetworkPart::node;
    const auto [place, fresh] = places.try_emplace({each.part, each.hosts}, joined.size());
    if (fresh || each.part == NetworkPart::port) {
      joined.push_back(std::move(each));
      continue;
    }
    RailCulprit& first = joined[place->second];
    first.rails.merge(each.rails);
    first.tests.insert(first.tests.end(), each.tests.begin(), each.tests.end());
  }
  return joined;
}

}  // namespace

std::vector<RailCulprit> blame_rails(const std::vector<PairTest>& tests) {
  std::vector<RailCulprit> culprits;
  for (const auto& [rail, groups] : group_rails(tests)) RailBlame(rail, groups, culprits).run();
  culprits = join_rails(std::move(culprits), tests);
  for (RailCulprit& each : culprits)
    std::ranges::stable_sort(each.tests, std::greater{},
                             [](const PairTest* test) { return symptom_of(*test); });
  return culprits;
}

}  // namespace gpuvet::fleet
