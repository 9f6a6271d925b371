#include "render/sections/sections.hpp"

namespace gpuvet::render {

void add_expected_rates(Page& page, const Report& report) {
  if (report.expected_rates.empty()) return;
  Table table{{{Align::left}, {Align::left}}, {{}}};
  for (const char* name : {"path", "wire", "healthy", "nominal", "advertised"}) {
    table.rows[0].push_back({name, Tone::faint});
  }
  std::vector<std::string> bases;
  for (const ExpectedRate& rate : report.expected_rates) {
    Measurement path;
    path.metric = rate.metric;
    path.wire = rate.wire;
    const std::string name(name_of(rate.metric));
    table.rows.push_back({{name},
                          {wire_name(path)},
                          {figure(rate.healthy.gbps), Tone::strong},
                          {figure(rate.nominal.gbps)},
                          {rate.advertised ? figure(rate.advertised->gbps) : ""}});
    bases.push_back(rate.basis);
  }
  page.gap();
  page.line({page.title("What to expect, in GB/s (derived, not measured)")});
  page.table(table);
  page.footnote(
      "Healthy is what sound machines measure on large transfers, and nominal the ceiling. Both "
      "are one way, but memory counts read + write and duplex sums both directions. Advertised "
      "is the vendor's figure for the link, both directions added together.");
  page.gap();
  page.line({{"How the healthy rates follow", Tone::strong}});
  for (std::size_t row = 0; row < bases.size(); ++row) {
    page.hanging({"  " + table.rows[row + 1][0].text}, 16, {bases[row]});
  }
}

}  // namespace gpuvet::render
