#pragma once

// Which nodes are paired in each round. Nodes are named by their place in a list.

#include <set>
#include <vector>

namespace gpuvet::cluster {

using Pair = std::pair<int, int>;
/// No node is in two of them.
using Pairs = std::vector<Pair>;

/// Each node with both its neighbours: two rounds, and a third of one pair for an odd count.
std::vector<Pairs> ring_rounds(const std::vector<int>& nodes);
/// Each node with the next but one. Were every second node bad, a ring would show no healthy pair.
Pairs second_neighbour_round(const std::vector<int>& nodes);
/// Each node with the one `distance` further on, in blocks of twice that. Nodes that are far apart
/// in the list seldom share a switch.
Pairs distant_round(const std::vector<int>& nodes, std::size_t distance);

/// Round `round` of those in which every pair meets once. Empty after the last.
Pairs tournament_round(const std::vector<int>& nodes, std::size_t round);
/// As many suspects as can be, each with a healthy node, and with one that it has not met if
/// possible.
Pairs trial_round(const std::vector<int>& suspects, std::vector<int> healthy,
                  const std::set<Pair>& met);

}  // namespace gpuvet::cluster
