#include "cluster/pairing.hpp"

#include <algorithm>

namespace gpuvet::cluster {

std::vector<Pairs> ring_rounds(const std::vector<int>& nodes) {
  const std::size_t count = nodes.size();
  if (count < 2) return {};
  if (count == 2) return {{{nodes[0], nodes[1]}}};
  std::vector<Pairs> rounds(2 + count % 2);
  for (std::size_t at = 0; at < count; ++at) {
    const bool left_over = count % 2 == 1 && at + 1 == count;
    rounds[left_over ? 2 : at % 2].emplace_back(nodes[at], nodes[(at + 1) % count]);
  }
  return rounds;
}

Pairs second_neighbour_round(const std::vector<int>& nodes) {
  return nodes.size() > 3 ? distant_round(nodes, 2) : Pairs{};
}

Pairs distant_round(const std::vector<int>& nodes, std::size_t distance) {
  Pairs pairs;
  for (std::size_t at = 0; distance > 0 && at + distance < nodes.size(); ++at) {
    if (at % (2 * distance) < distance) pairs.emplace_back(nodes[at], nodes[at + distance]);
  }
  return pairs;
}

Pairs tournament_round(const std::vector<int>& nodes, std::size_t round) {
  // All but one sit round a table that turns. With an odd count, that one's partner rests.
  if (nodes.size() < 2) return {};
  const std::size_t seats = nodes.size() - 1 + nodes.size() % 2;
  if (round >= seats) return {};
  Pairs pairs;
  if (seats < nodes.size()) pairs.emplace_back(nodes[round], nodes.back());
  for (std::size_t step = 1; step <= seats / 2; ++step) {
    pairs.emplace_back(nodes[(round + step) % seats], nodes[(round + seats - step) % seats]);
  }
  return pairs;
}

Pairs trial_round(const std::vector<int>& suspects, std::vector<int> healthy,
                  const std::set<Pair>& met) {
  Pairs pairs;
  for (const int suspect : suspects) {
    if (healthy.empty()) break;
    const auto untested = std::find_if(healthy.begin(), healthy.end(), [&](int node) {
      return !met.contains({node, suspect}) && !met.contains({suspect, node});
    });
    const auto partner = untested == healthy.end() ? healthy.begin() : untested;
    pairs.emplace_back(*partner, suspect);
    healthy.erase(partner);
  }
  return pairs;
}

}  // namespace gpuvet::cluster
