// Reports on many nodes. Their length depends on the kinds of node and of fault, not on the nodes.

#include <fmt/format.h>

#include <set>

#include "model/values/hosts.hpp"
#include "model/values/statistics.hpp"
#include "model/values/text.hpp"
#include "render/groups.hpp"
#include "render/sections/sections.hpp"

namespace gpuvet::render {
namespace {

constexpr std::size_t longest_host_cell = 28;

std::string host_at(const Report& report, int node) {
  return node >= 0 && node < std::ssize(report.nodes)
             ? report.nodes[static_cast<std::size_t>(node)].machine.host
             : "?";
}

std::string hosts_cell(const std::vector<std::string>& hosts) {
  const std::string list = compact_hosts(hosts);
  return list.size() <= longest_host_cell || hosts.size() == 1 ? list
                                                               : counted(hosts.size(), "node");
}

FleetTable group_table(const Report& report, const NodeGroup& group) {
  FleetTable table{fmt::format("{}: {}", counted(group.nodes.size(), "node"), group.description),
                   {{"Each node's worst", "median", "range", "unit", "outliers"}}};
  for (const FleetSeries& series : group.series) {
    double low = series.median;
    double high = series.median;
    std::vector<std::string> outliers;
    for (const NodeFigure& each : series.figures) {
      low = std::min(low, each.value);
      high = std::max(high, each.value);
      if (each.outlier) outliers.push_back(host_at(report, each.node));
    }
    table.rows.push_back({series.name, figure(series.median), figure_range(low, high),
                          std::string(unit_of(series.metric)), hosts_cell(outliers)});
  }
  return table;
}

FleetTable crossings_table(const std::vector<Crossing>& crossings) {
  Figures figures;
  int rounds = 0;
  for (const Crossing& crossing : crossings) {
    rounds = std::max(rounds, crossing.round);
    for (const Measurement& each : crossing.seen.measurements) figures.push_back(&each);
  }
  FleetTable table{fmt::format("Between nodes: {} in {}", counted(crossings.size(), "pairing"),
                               counted(static_cast<std::size_t>(rounds) + 1, "round")),
                   {{"", "median", "range", "unit", "slow"}}};
  const auto name = [](const Measurement* each) { return crossing_series(*each); };
  for (Figures& alike : grouped(figures, name)) {
    const auto slower = [](const auto* one, const auto* other) {
      return one->value < other->value;
    };
    std::sort(alike.begin(), alike.end(), slower);
    const auto slow =
        std::count_if(alike.begin(), alike.end(), [](const auto* each) { return is_odd(*each); });
    table.rows.push_back({name(alike.front()), figure(middle_item(alike, slower)->value),
                          figure_range(alike.front()->value, alike.back()->value),
                          std::string(unit_of(alike.front()->metric)),
                          slow > 0 ? fmt::format("{} of {}", slow, alike.size()) : ""});
  }
  return table;
}

FleetTable together_table(const Crossing& together) {
  const std::set hosts(together.hosts.begin(), together.hosts.end());
  FleetTable table{
      fmt::format("All together: {} on {}", counted(together.hosts.size(), "NCCL rank"),
                  counted(hosts.size(), "node")),
      {{"", "measured", "expected", "", ""}}};
  for (const Measurement& each : together.seen.measurements) {
    table.rows.push_back({series_name(each), figure(each.value),
                          each.expected ? figure(*each.expected) : "",
                          std::string(unit_of(each.metric)), is_odd(each) ? "slow" : ""});
  }
  return table;
}

FleetTable changes_table(const std::vector<Change>& changes) {
  FleetTable table{"Changed since the baseline", {{"What", "before", "now", "on"}}};
  const auto key = [](const Change& each) {
    return std::tuple(each.what, each.before, each.after);
  };
  for (const std::vector<Change>& alike : grouped(changes, key)) {
    std::vector<std::string> hosts;
    hosts.reserve(alike.size());
    for (const Change& each : alike) hosts.push_back(each.host);
    table.rows.push_back({alike[0].what, alike[0].before, alike[0].after, hosts_cell(hosts)});
  }
  return table;
}

}  // namespace

std::vector<FleetTable> fleet_tables(const Report& report) {
  std::vector<FleetTable> tables;
  tables.reserve(report.fleet.groups.size() + 2);
  for (const NodeGroup& group : report.fleet.groups) tables.push_back(group_table(report, group));
  tables.push_back(crossings_table(report.fleet.crossings));
  if (report.fleet.together) tables.push_back(together_table(*report.fleet.together));
  tables.push_back(changes_table(report.fleet.changes));
  std::erase_if(tables, [](const FleetTable& table) { return table.rows.size() < 2; });
  return tables;
}

void add_fleet(Page& page, const Report& report) {
  std::vector<std::string> hosts = report.fleet.lost_nodes;
  for (const Report& node : report.nodes) hosts.push_back(node.machine.host);
  const std::string list = compact_hosts(hosts);
  page.hanging({"  Nodes"}, 16,
               {list.size() <= 200 ? list : list.substr(0, list.rfind(',', 200)) + ",..."});
  for (const FleetTable& each : fleet_tables(report)) {
    page.gap();
    page.line({page.title(each.title)});
    Table table{{{Align::left}, {}, {}, {Align::left}, {Align::left}}};
    for (const auto& cells : each.rows) {
      Row& row = table.rows.emplace_back();
      for (const std::string& cell : cells) {
        row.push_back({cell, table.rows.size() == 1
                                 ? Tone::faint
                                 : (row.size() == 4 ? Tone::warning : Tone::plain)});
      }
    }
    page.table(table);
  }
}

}  // namespace gpuvet::render
