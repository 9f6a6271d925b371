#include "model/values/hosts.hpp"
#include "model/values/text.hpp"
#include "render/html/parts.hpp"

namespace gpuvet::render::web {
namespace {

/// Any more findings are folded away.
constexpr std::size_t most_open_findings = 12;

/// "8 × NVIDIA H100 80GB HBM3".
std::string hardware_phrase(const Report& report) {
  if (spans_nodes(report)) return counted(report.nodes.size(), "report");
  const GpuList gpus = gpus_used(report);
  if (gpus.empty()) return {};
  for (const Gpu* gpu : gpus) {
    if (gpu->name.empty() || gpu->name != gpus.front()->name) return counted(gpus.size(), "GPU");
  }
  return gpus.size() == 1 ? gpus.front()->name
                          : std::to_string(gpus.size()) + " × " + gpus.front()->name;
}

void show_finding(Markup& out, const Finding& finding, std::size_t number) {
  const Tone tone = tone_of(finding.severity);
  out.add("<article class='finding {}' id='finding-{}'><h3>", {class_of(tone), number});
  show_chip(out, {std::string(name_of(finding.severity)), tone});
  Finding where = finding;
  where.hosts.clear();
  const std::size_t hosts = finding.hosts.size();
  out.add(" <span>{}</span> <code>{}</code></h3>\n",
          {joined({hosts > 1 ? counted(hosts, "node") : compact_hosts(finding.hosts),
                   finding_subject(where)}),
           name_of(finding.code)});
  if (hosts > 1) out.add("<p class='hosts'>{}</p>\n", {as_list(compact_hosts(finding.hosts))});
  const auto paragraph = [&](std::string_view kind, std::string_view lead, std::string_view text) {
    if (text.empty()) return;
    out.add(lead.empty() ? Pattern("<p class='{}'>{}") : Pattern("<p class='{}'><b>{}</b> "),
            {kind, lead});
    out.prose(text);
    out.add("</p>\n");
  };
  paragraph("evidence", "", finding.evidence);
  paragraph("cause",
            std::string("Cause (").append(name_of(finding.confidence)) + "):", finding.cause);
  paragraph("fix", "Fix:", finding.fix);
  for (const std::string& other : finding.other_causes) paragraph("other", "Or:", other);
  for (const std::string& line : identity_lines(finding)) paragraph("other", "", line);
  out.add("</article>\n");
}

void show_list(Markup& out, std::string_view title, const std::vector<std::string>& items) {
  if (items.empty()) return;
  out.add("<div><h3>{}</h3><ul>", {title});
  for (const std::string& item : items) {
    out.add("<li>");
    out.prose(item);
  }
  out.add("</ul></div>\n");
}

}  // namespace

void show_verdict(Markup& out, const Report& report) {
  const Request& request = report.request;
  // A look-up judges nothing, so it must not read as a machine that passed.
  const Cell verdict =
      report.expected_rates.empty() ? verdict_cell(report.verdict) : Cell{"look-up", Tone::faint};
  out.add("<header class='{}'><p class='brand'><b>gpuvet</b> {}",
          {class_of(verdict.tone), name_of(request.command)});
  if (request.command == Command::check) out.add(", {} level", {name_of(request.level)});
  out.add("</p><h1>");
  show_chip(out, verdict);
  out.add(" <span>{}</span></h1><ul>", {summary_without_mark(report)});
  const double seconds = report.seconds.count();
  const std::string& host = report.machine.host;
  const std::string& driver = report.machine.driver_version;
  for (const std::string& fact : {host.empty() ? "" : "host " + host, hardware_phrase(report),
                                  driver.empty() ? "" : "driver " + driver, report.started,
                                  seconds >= 0.005 ? figure(seconds) + " s" : ""}) {
    if (!fact.empty()) out.add("<li>{}", {fact});
  }
  out.add("</ul>");
  if (const std::string step = next_step(report); !step.empty()) {
    out.add("<p>");
    out.prose(step);
    out.add("</p>");
  }
  out.add("</header>\n");
}

void show_findings(Markup& out, const Report& report) {
  const std::size_t count = report.findings.size();
  for (std::size_t at = 0; at < count; ++at) {
    if (at == most_open_findings)
      out.add("<details><summary>{}</summary>", {counted(count - at, "more finding")});
    show_finding(out, report.findings[at], at + 1);
  }
  if (count > most_open_findings) out.add("</details>\n");
}

void show_limits(Markup& out, const Report& report) {
  const bool imported = report.request.command == Command::explain;
  show_list(out, "Skipped", skip_phrases(report));
  show_list(out, imported ? "Not shown by this evidence" : "Not tested", untested_phrases(report));
  show_list(out, "Notes", report.seen.notes);
}

}  // namespace gpuvet::render::web
