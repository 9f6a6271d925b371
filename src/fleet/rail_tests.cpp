#include "fleet/rail_tests.hpp"

#include "expect/policy.hpp"
#include "judge/ports.hpp"
#include "model/rdma.hpp"

namespace gpuvet::fleet {
namespace {

/// One figure of a test, as a share of what its slower port should carry. Where that is not known,
/// it is the rate itself.
struct RailFigure {
  PairTest* test;
  Measurement* figure;
  double share;
};

/// Rates that can be held against each other.
using RailSeries = std::tuple<std::set<std::string_view>, Series, bool>;

void add_figures(PairTest& test, const Machines& machines,
                 std::map<RailSeries, std::vector<RailFigure>>& all) {
  std::set<std::string_view> models;
  std::optional<Rate> line = Rate{1e9};
  for (std::size_t end = 0; end < test.ports.size(); ++end) {
    const Nic* port = find_port(*machines.at(test.hosts[end]), test.ports[end].name);
    if (port != nullptr) models.insert(port->model);
    line = std::min(line, port == nullptr ? std::nullopt : rdma_rate_of(*port));
  }
  for (Measurement& figure : test.seen.measurements) {
    figure.status = Status::info;
    if (figure.metric != Metric::rdma) continue;
    figure.expected = line ? std::optional(line->gbps) : std::nullopt;
    figure.wire_basis = line ? WireBasis::topology_and_rate : WireBasis::none;
    all[{models, series_of(figure), line.has_value()}].push_back(
        {&test, &figure, figure.value / figure.expected.value_or(1)});
  }
}

/// A faulty port slows its partners' figures too, so each port counts with its best figure. The
/// upper quartile of those still stands when half of the rails are slow.
double usual_share(const std::vector<RailFigure>& figures) {
  std::map<std::pair<std::string_view, int>, double> by_port;
  for (const RailFigure& each : figures) {
    for (const std::string& host : each.test->hosts) {
      double& best = by_port[{host, each.test->rail}];
      best = std::max(best, each.share);
    }
  }
  std::vector<double> bests;
  bests.reserve(by_port.size());
  for (const auto& [port, best] : by_port) bests.push_back(best);
  std::ranges::sort(bests);
  return bests[bests.size() * 3 / 4];
}

bool lost_packets(const NicState& port) {
  return !judge::shows_own_link(port) &&
         judge::severity_of_rises(port, Seconds{1}) > Severity::info;
}

RailSymptom own_symptom(const PairTest& test) {
  if (!test.seen.defects.empty()) return RailSymptom::wrong_data;
  if (!test.seen.failures.empty()) return RailSymptom::failed;
  if (std::ranges::count(test.seen.measurements, Status::fail, &Measurement::status) > 0)
    return RailSymptom::slow;
  return std::ranges::any_of(test.ports, lost_packets) ? RailSymptom::packets_lost
                                                       : RailSymptom::none;
}

}  // namespace

RailSymptom symptom_of(const PairTest& test) {
  return is_faulty(test) ? own_symptom(test) : RailSymptom::none;
}

void grade_rail_tests(std::vector<PairTest>& tests, const Machines& machines) {
  std::map<RailSeries, std::vector<RailFigure>> series;
  for (PairTest& test : tests) add_figures(test, machines, series);
  for (const auto& [kind, figures] : series) {
    const bool by_line = std::get<bool>(kind);
    const double usual = by_line ? std::min(usual_share(figures), 1.0) : usual_share(figures);
    // The rate of an adapter in software is that of its CPU, which other work shares.
    const double least_share = by_line ? expect::rdma_pass_share : expect::secondary_warn_share;
    for (const RailFigure& each : figures) {
      each.figure->status = each.share < usual * least_share ? Status::fail : Status::pass;
      if (!by_line) each.figure->expected = usual;
    }
  }

  std::set<std::pair<int, std::set<std::string_view>>> passed_later;
  // NOLINTNEXTLINE(modernize-loop-convert): Clang 14 cannot compile std::views::reverse
  for (auto test = tests.rbegin(); test != tests.rend(); ++test) {
    const RailSymptom symptom = own_symptom(*test);
    const std::pair pair(test->rail,
                         std::set<std::string_view>(test->hosts.begin(), test->hosts.end()));
    test->status = symptom == RailSymptom::packets_lost ? Status::warn : Status::fail;
    if (symptom == RailSymptom::none) {
      test->status = test->seen.measurements.empty() ? Status::unjudged : Status::pass;
      if (test->status == Status::pass) passed_later.insert(pair);
    } else if (symptom != RailSymptom::wrong_data && passed_later.contains(pair)) {
      test->status = Status::info;
      for (Measurement& figure : test->seen.measurements) figure.status = Status::info;
    }
  }
}

RailGroups::RailGroups(const std::vector<const PairTest*>& tests) {
  std::map<std::string, std::vector<const std::string*>> did_well_with;
  for (const PairTest* test : tests) {
    if (is_faulty(*test)) faulty_.push_back(test);
    for (std::size_t end = 0; end < 2; ++end) {
      std::vector<const std::string*>& partners = did_well_with[test->hosts[end]];
      if (test->status == Status::pass) partners.push_back(&test->hosts[1 - end]);
    }
  }
  std::set<std::string_view> placed;
  for (const auto& [first, unused] : did_well_with) {
    if (!placed.insert(first).second) continue;
    std::vector<std::string> group{first};
    for (std::size_t next = 0; next < group.size(); ++next) {
      for (const std::string* partner : did_well_with.at(group[next])) {
        if (placed.insert(*partner).second) group.push_back(*partner);
      }
    }
    std::ranges::sort(group, sorts_as_host);
    groups_.push_back(std::move(group));
  }
  std::ranges::stable_sort(groups_, std::greater{}, [](const auto& group) { return group.size(); });
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    for (const std::string& host : groups_[group]) group_of_[host] = group;
  }
}

std::map<int, RailGroups> group_rails(const std::vector<PairTest>& tests) {
  std::map<int, std::vector<const PairTest*>> by_rail;
  for (const PairTest& test : tests) {
    if (test.status != Status::unjudged) by_rail[test.rail].push_back(&test);
  }
  std::map<int, RailGroups> rails;
  for (const auto& [rail, own] : by_rail) rails.emplace(rail, own);
  return rails;
}

}  // namespace gpuvet::fleet
