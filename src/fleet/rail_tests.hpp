#pragma once

// Grades the RDMA tests between nodes, and finds from who did well with whom which ports are cut
// off. The coordinator asks between rounds, and the rules ask at the end.

#include "fleet/pair_tests.hpp"

namespace gpuvet::fleet {

/// What went wrong in a test, from the mildest to the gravest.
enum class RailSymptom { none, packets_lost, slow, failed, wrong_data };

/// `test` is graded.
RailSymptom symptom_of(const PairTest& test);

/// Gives every test and its figures a status. A rate is slow far below the better tests between
/// ports of the same models, on any rail. A pair that did well when it met again is excused for
/// anything but wrong data.
void grade_rail_tests(std::vector<PairTest>& tests, const Machines& machines);

/// One rail's nodes, sorted into groups whose members are joined by tests that passed. On a healthy
/// rail there is one group. A bad cable leaves its node alone, and a switch whose uplinks are bad
/// leaves its nodes as a group of their own.
class RailGroups {
 public:
  /// `tests` are graded, of one rail, and must outlive it.
  explicit RailGroups(const std::vector<const PairTest*>& tests);

  /// The largest first, and each in the order of its hosts' names.
  const std::vector<std::vector<std::string>>& groups() const { return groups_; }
  std::size_t group_of(const std::string& host) const { return group_of_.at(host); }
  /// Whether the node's port did well with some other.
  bool is_healthy(const std::string& host) const { return groups_[group_of(host)].size() > 1; }
  const std::vector<const PairTest*>& faulty() const { return faulty_; }

 private:
  std::vector<std::vector<std::string>> groups_;
  std::map<std::string, std::size_t> group_of_;
  std::vector<const PairTest*> faulty_;
};

/// By rail. Tests that could not be set up are left out.
std::map<int, RailGroups> group_rails(const std::vector<PairTest>& tests);

/// "gpu9" comes before "gpu10".
inline bool sorts_as_host(const std::string& one, const std::string& other) {
  return std::pair(one.size(), std::string_view(one)) <
         std::pair(other.size(), std::string_view(other));
}

}  // namespace gpuvet::fleet
