#include "render/formats/html.hpp"

#include "render/html/parts.hpp"

namespace gpuvet::render {
namespace {

using web::Markup;

bool shows_simulation(const Report& report) {
  return is_simulated(report) ||
         std::any_of(report.nodes.begin(), report.nodes.end(), shows_simulation);
}

void show_head(Markup& out, const Report& report) {
  out.add(
      "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>\n"
      "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src "
      "'unsafe-inline'; base-uri 'none'; form-action 'none'\">\n"
      "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
      "<title>{}</title>\n",
      {joined({out.simulated() ? "SIMULATED" : "", "gpuvet", report.machine.host,
               report.expected_rates.empty() ? std::string(name_of(report.verdict)) : ""},
              " · ")});
  out.style_sheet();
  out.add("</head><body>\n");
  if (!out.simulated()) return;
  const std::string& name = report.machine.simulation;
  if (spans_nodes(report)) {
    out.add(
        "<p id='simulated'><b>SIMULATED</b> This report holds figures that were not measured on "
        "hardware.</p>\n");
  } else {
    out.add(
        "<p id='simulated'><b>SIMULATED</b> {} is a model. Nothing here was measured on "
        "hardware.</p>\n",
        {name.empty() ? "This machine" : name});
  }
}

void show_topology(Markup& out, const Report& report) {
  Markup figures(out.simulated());
  web::show_wiring(figures, report);
  web::show_heat_maps(figures, report);
  if (figures.empty()) return;
  out.add("<div class='columns'>");
  out.append(figures);
  out.add("</div>\n");
  web::Transcript adapters;
  add_nics(adapters.page(), report.machine);
  adapters.show(out);
}

void show_results(Markup& out, const Report& report) {
  const Command command = report.request.command;
  if (command == Command::check || command == Command::explain || command == Command::watch ||
      !is_known(command))
    web::show_rates(out, report);
  web::Transcript text;
  add_expected_rates(text.page(), report);
  if (!report.criteria.empty()) text.page().line({text.page().title("Criteria")});
  for (const Criterion& each : report.criteria) {
    text.page().hanging(criterion_cell(each.status), 0,
                        {joined({std::string(name_of(each.name)), each.detail}, ": ")});
  }
  if (command == Command::hello) add_hello(text.page(), report);
  text.show(out);
}

}  // namespace

std::string html(const Report& report) {
  Markup out(shows_simulation(report));
  const auto section = [&](std::string_view id, std::string_view title,
                           void (*show)(Markup&, const Report&)) {
    Markup body(out.simulated());
    show(body, report);
    out.section(id, title, body);
  };
  show_head(out, report);
  out.add("<main>\n");
  web::show_verdict(out, report);
  if (spans_nodes(report)) {
    section("take-out", "Nodes to take out", web::show_bad_nodes);
    section("findings", "Findings", web::show_findings);
    section("nodes", "Nodes", web::show_node_grid);
    section("groups", "Like against like", web::show_groups);
    section("crossings", "Between nodes", web::show_crossings);
    section("changes", "Changes from the baseline", web::show_changes);
  } else {
    section("findings", "Findings", web::show_findings);
    section("topology", "Topology", show_topology);
    section("sizes", "Rate against size", web::show_sweeps);
    section("results", "Results", show_results);
    section("burn-in", "Burn-in", web::show_burn_in);
    section("watch", "Over time", web::show_watch);
    section("machine", "Machine", web::show_facts);
  }
  section("limits", "Limits of this report", web::show_limits);
  out.add("<footer>Written by {}. GB/s is 10⁹ bytes a second.</footer></main></body></html>\n",
          {joined({"gpuvet", report.version}, " ")});
  return out.html();
}

}  // namespace gpuvet::render
