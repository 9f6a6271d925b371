#include <fmt/format.h>

#include <set>

#include "expect/expectations.hpp"
#include "model/topology.hpp"
#include "model/values/text.hpp"
#include "render/groups.hpp"
#include "render/matrix.hpp"
#include "render/sections/sections.hpp"

namespace gpuvet::render {
namespace {

constexpr std::size_t fact_indent = 18;

std::string or_unknown(const std::string& text) { return text.empty() ? "unknown" : text; }

std::string yes_or_no(std::optional<bool> fact) {
  if (!fact) return "unknown";
  return *fact ? "yes" : "no";
}

std::string link_or_unknown(const std::optional<PcieLink>& link) {
  return link ? to_string(*link) : "unknown";
}

std::string narrowest_phrase(const Gpu& gpu) {
  const auto narrowest = narrowest_link(gpu.state);
  if (!narrowest || gpu.state.pcie_path.empty()) return "unknown";
  return joined({to_string(narrowest->link), narrowest->address}, " at ");
}

std::string nvlink_facts(const Gpu& gpu) {
  if (!gpu.nvlinks) return "unknown";
  if (gpu.nvlinks->empty()) return "none";
  std::set<std::string> rates;
  for (const NvLink& link : *gpu.nvlinks) {
    if (link.active)
      rates.insert(link.rate ? figure(link.rate->gbps) + " GB/s each one way" : "rate unknown");
  }
  return joined({nvlinks_phrase(gpu), joined({rates.begin(), rates.end()}, " or ")});
}

/// One line where all GPUs agree, and otherwise one for each answer.
void add_fact(Page& page, const GpuList& gpus, const std::string& name,
              const std::function<std::string(const Gpu&)>& answer) {
  const auto answers = grouped(gpus, [&](const Gpu* gpu) { return answer(*gpu); });
  for (const GpuList& alike : answers) {
    page.hanging({&alike == &answers.front() ? "  " + name : ""}, fact_indent,
                 {(answers.size() > 1 ? gpus_phrase(indices_of(alike)) + ": " : "") +
                  answer(*alike.front())});
  }
}

/// The route's label and the rate to expect on it.
std::pair<std::string, std::string> route_cell(const Report& report, int from, int to) {
  const Route route = route_between(report.machine, from, to);
  const auto expected = route_rate(report, from, to, route.peer_access);
  const std::string rate = expected ? figure(expected->gbps) : "?";
  return {route.label(), route.peer_access == false ? "(" + rate + ")" : rate};
}

using Routes = std::map<std::pair<int, int>, std::pair<std::string, std::string>>;

/// The roomiest of three layouts that fits. `legend` gains the letters of the densest.
Table route_matrix(const std::vector<int>& gpus, const Routes& routes, std::size_t width,
                   std::set<std::string>& legend) {
  const auto cells = [&](auto text_of) -> CellOfPair {
    return [&routes, text_of](int from, int to) {
      return from == to ? Cell{"- ", Tone::faint} : Cell{text_of(routes.at({from, to})) + " "};
    };
  };
  const auto both = [](const auto& route) { return route.first + " " + route.second; };
  Table table = matrix(gpus, cells(both));
  if (table.width() <= width) return table;
  table = matrix(gpus, cells([](const auto& route) { return route.first; }),
                 cells([](const auto& route) { return route.second; }));
  if (table.width() <= width) return table;
  std::map<std::string, std::string> letters;
  return dense_matrix(gpus, [&](int from, int to) -> Cell {
    if (from == to) return {"\\", Tone::faint};
    constexpr std::string_view signs = ".abcdefghijklmnopqrstuvwxyz*";
    const std::string text = both(routes.at({from, to}));
    const std::string sign(1, signs[std::min(letters.size(), signs.size() - 1)]);
    const auto [letter, fresh] = letters.try_emplace(text, sign);
    if (fresh) legend.insert(fmt::format("'{}' is {}", sign, text));
    return {letter->second};
  });
}

void add_routes(Page& page, const Report& report, const GpuList& used) {
  if (used.size() < 2 || used.size() > most_gpus_in_matrix) return;
  const std::vector<int> gpus = indices_of(used);
  Routes routes;
  std::set<std::string> legend;
  for (const int from : gpus) {
    for (const int to : gpus) {
      if (from == to) continue;
      const auto& [label, rate] = routes[{from, to}] = route_cell(report, from, to);
      legend.insert(route_meaning(label));
      if (rate.starts_with('(')) legend.insert("(n): no peer access, so through host memory");
    }
  }
  page.gap();
  page.line({page.title("Routes, and the GB/s to expect one way from row to column")});
  page.table(route_matrix(gpus, routes, page.width(), legend));
  page.footnote("Rates are derived from the links, not measured. " +
                joined({legend.begin(), legend.end()}, "; ") + ".");
}

}  // namespace

void add_places(Page& page, const GpuList& gpus) {
  Table table{{{Align::right, 4}}, {{}}};
  table.columns.resize(6, {Align::left});
  for (const char* name :
       {"GPU", "address", "NUMA", "PCIe now", "at most", "narrowest on the path"}) {
    table.rows[0].push_back({name, Tone::faint});
  }
  for (const Gpu* gpu : gpus) {
    table.rows.push_back({{std::to_string(gpu->index)},
                          {or_unknown(gpu->address)},
                          {gpu->numa_node ? std::to_string(*gpu->numa_node) : "unknown"},
                          {link_or_unknown(gpu->state.pcie)},
                          {link_or_unknown(gpu->pcie_maximum)},
                          {narrowest_phrase(*gpu)}});
  }
  page.gap();
  page.line({page.title("Places")});
  page.table(table);
  page.footnote("An idle link may run at a lower generation to save power.");
}

void add_facts(Page& page, const Machine& machine, const GpuList& gpus) {
  page.gap();
  page.line({page.title("Facts")});
  add_fact(page, gpus, "NVLink", nvlink_facts);
  add_fact(page, gpus, "Fabric", [](const Gpu& gpu) { return std::string(name_of(gpu.fabric)); });
  add_fact(page, gpus, "C2C", [](const Gpu& gpu) {
    return gpu.c2c ? figure(gpu.c2c->gbps) + " GB/s one way" : "none reported";
  });
  add_fact(page, gpus, "IOMMU", [](const Gpu& gpu) { return std::string(name_of(gpu.iommu)); });
  add_fact(page, gpus, "MIG", [](const Gpu& gpu) { return yes_or_no(gpu.mig); });
  add_fact(page, gpus, "Virtualisation",
           [](const Gpu& gpu) { return std::string(name_of(gpu.virtualisation)); });
  page.hanging({"  ACS"}, fact_indent, {yes_or_no(machine.acs)});
  page.hanging({"  Confidential"}, fact_indent, {yes_or_no(machine.confidential)});
  page.hanging({"  WSL2"}, fact_indent, {yes_or_no(machine.wsl2)});
  for (const UnseenGpu& gpu : machine.unseen) {
    page.hanging(
        {"  Unseen GPU"}, fact_indent,
        {joined({gpu.address, gpu.driver.empty() ? "no driver bound" : "bound to " + gpu.driver,
                 gpu.lost ? "lost" : ""})});
  }
}

std::string route_meaning(const std::string& label) {
  constexpr auto meanings =
      names("unknown", "one PCIe switch", "several PCIe switches", "a host bridge",
            "host bridges of one NUMA node", "across NUMA nodes");
  const auto distance = from_name<Distance>(label);
  if (!distance) return "NVn: n NVLinks";
  return fmt::format("{}: {}", label, meanings.at(static_cast<std::size_t>(*distance)));
}

std::optional<Rate> route_rate(const Report& report, int from, int to, std::optional<bool> access) {
  Measurement asked;
  asked.metric = access == false ? Metric::staged : Metric::peer;
  asked.gpus = {from, to};
  asked.engine = Engine::copy;
  asked.direction = Direction::push;
  asked.peer_access = access;
  const auto expectation = expect::expected_rate(report.machine, report.seen.states, asked);
  return expectation ? std::optional(expectation->healthy) : std::nullopt;
}

void add_topo(Page& page, const Report& report) {
  const GpuList gpus = gpus_used(report);
  if (!gpus.empty()) add_places(page, gpus);
  add_nics(page, report.machine);
  add_facts(page, report.machine, gpus);

  add_routes(page, report, gpus);
}

}  // namespace gpuvet::render
