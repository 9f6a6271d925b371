#include "render/formats/markdown.hpp"

#include <fmt/format.h>

#include "model/values/hosts.hpp"
#include "model/values/text.hpp"
#include "render/groups.hpp"
#include "render/sections/sections.hpp"
#include "render/sections/watch.hpp"

namespace gpuvet::render {
namespace {

/// For the middle of a line or a table's cell: no markup, link, mention or formula is left in it.
std::string md_text(std::string_view text) {
  const std::string line = printable(text);
  const std::size_t after_number = line.find_first_not_of("0123456789 ");
  std::string safe;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    const std::string_view before = std::string_view(line).substr(0, at);
    if (letter == '<' || letter == '>' || letter == '&') {
      safe += letter == '<' ? "&lt;" : (letter == '>' ? "&gt;" : "&amp;");
      continue;
    }
    const bool starts_list =
        at == after_number &&
        (trim(before).empty() ? contains("-+", {&letter, 1})
                              : contains(".)", {&letter, 1}) && line[at + 1] == ' ');
    if (starts_list || contains("\\`*_[]|~$#", {&letter, 1})) safe += '\\';
    safe += letter;
    // Trackers find these after the escapes are gone, so a word joiner is put in their way.
    const bool address =
        (letter == ':' && line[at + 1] == '/') || (letter == '.' && before.ends_with("www"));
    if (letter == '@' || letter == '#' || address) safe += "&#8288;";
  }
  return std::string(trim(safe));
}

/// The same, but `quoted commands` stay code, in which nothing is markup. Not for a table's cell.
std::string md_prose(std::string_view text) {
  const std::vector<std::string_view> pieces = split(text, '`');
  if (pieces.size() % 2 == 0 || contains(text, "``")) return md_text(text);
  std::string safe;
  for (std::size_t at = 0; at < pieces.size(); ++at) {
    const std::string_view piece = pieces[at];
    if (at % 2 == 1) {
      safe += "`" + printable(piece) + "`";
    } else {
      safe += (piece.starts_with(' ') ? " " : "") + md_text(piece) +
              (piece.ends_with(' ') && !trim(piece).empty() ? " " : "");
    }
  }
  return std::string(trim(safe));
}

class MarkdownPage {
 public:
  explicit MarkdownPage(bool simulated) : simulated_(simulated) {}

  void paragraph(const std::string& markup) {
    text_ += (text_.empty() ? "" : "\n") + markup + "\n";
  }
  void heading(const std::string& title) { paragraph("### " + title); }

  void list(const std::string& title, const std::vector<std::string>& items) {
    if (items.empty()) return;
    if (!title.empty()) heading(title);
    text_ += '\n';
    for (const std::string& item : items) text_ += "- " + md_prose(item) + "\n";
  }

  /// The first row is the head.
  void table(const std::string& title, const std::vector<std::vector<std::string>>& rows) {
    if (rows.size() < 2) return;
    heading(md_text(title) + (simulated_ ? " (simulated)" : ""));
    text_ += '\n';
    for (const auto& row : rows) {
      for (const std::string& cell : row) text_ += "| " + md_text(cell) + " ";
      text_ += "|\n";
      if (&row != &rows.front()) continue;
      for (std::size_t column = 0; column < row.size(); ++column) text_ += "|---";
      text_ += "|\n";
    }
  }

  const std::string& text() const { return text_; }

 private:
  bool simulated_;
  std::string text_;
};

void md_facts(MarkdownPage& page, const Report& report) {
  const Machine& machine = report.machine;
  std::vector<std::string> facts{
      joined({joined({"gpuvet", report.version, std::string(name_of(report.request.command))}, " "),
              report.started})};
  if (!machine.host.empty()) facts.push_back("Host: " + machine.host);
  if (const std::string driver = driver_phrase(machine); !driver.empty())
    facts.push_back("Driver: " + driver);
  for (const GpuDescription& each : describe_gpus(report))
    facts.push_back(fmt::format("{}: {}", each.gpus, joined({each.model, each.links}, "; ")));
  if (!report.fleet.bad_nodes.empty())
    facts.push_back("Take out: " + compact_hosts(report.fleet.bad_nodes));
  page.list("", facts);
}

void md_finding(MarkdownPage& page, const Finding& finding) {
  page.heading(md_text(
      joined({std::string(name_of(finding.severity)) + ": " + std::string(name_of(finding.code)),
              finding_subject(finding)})));
  if (!finding.evidence.empty()) page.paragraph(md_text(finding.evidence));
  std::vector<std::string> advice;
  if (!finding.cause.empty())
    advice.push_back(fmt::format("Cause ({}): {}", name_of(finding.confidence), finding.cause));
  for (const std::string& other : finding.other_causes) advice.push_back("Or: " + other);
  if (!finding.fix.empty()) advice.push_back("Fix: " + finding.fix);
  for (std::string& line : identity_lines(finding)) advice.push_back(std::move(line));
  page.list("", advice);
}

/// Figures that are alike and in order share a row.
void md_rates(MarkdownPage& page, const Report& report) {
  const bool by_size = report.request.command == Command::bandwidth;
  const auto key = [&](const Measurement* each) {
    return std::tuple(full_series_name(*each), by_size ? each->bytes : Bytes{}, each->status,
                      figure(each->expected.value_or(0)),
                      is_odd(*each) ? each->gpus : std::vector<int>{});
  };
  std::vector<std::vector<std::string>> rows{
      {"What", "GPUs", "Measured", "Expected", "Data", "Status"}};
  for (const Figures& alike :
       grouped(those(report.seen.measurements, [](const auto&) { return true; }), key)) {
    const Measurement& first = *alike.front();
    double low = first.value;
    double high = first.value;
    bool checked = true;
    std::vector<int> gpus;
    for (const Measurement* each : alike) {
      low = std::min(low, each->value);
      high = std::max(high, each->value);
      checked = checked && each->verified;
      gpus.insert(gpus.end(), each->gpus.begin(), each->gpus.end());
    }
    rows.push_back({joined({full_series_name(first),
                            by_size ? to_string(report.machine.unscaled(first.bytes)) : ""}),
                    ends_phrase(gpus, is_between_gpus(first)),
                    fmt::format("{} {}", figure_range(low, high), unit_of(first.metric)),
                    first.expected ? figure(*first.expected) : "",
                    checked ? "checked" : (is_latency(first.metric) ? "" : "not checked"),
                    status_cell(first.status).text});
  }
  page.table("Rates", rows);

  rows = {{"What", "Healthy, GB/s", "Basis"}};
  for (const ExpectedRate& each : report.expected_rates)
    rows.push_back({std::string(name_of(each.metric)), figure(each.healthy.gbps), each.basis});
  page.table("What to expect", rows);

  rows = {{"Criterion", "Status", "Detail"}};
  for (const Criterion& each : report.criteria)
    rows.push_back(
        {std::string(name_of(each.name)), criterion_cell(each.status).text, each.detail});
  page.table("Criteria", rows);
}

void md_watch(MarkdownPage& page, const Report& report) {
  const std::vector<Row> samples = table_of_samples(report.seen.states).rows;
  if (samples.empty()) return;
  std::vector<std::vector<std::string>> rows(1);
  for (std::size_t at = 0; at < samples[0].size(); ++at)
    rows[0].push_back(joined({samples[0][at].text, samples[1][at].text}, " "));
  for (const Row& row : std::span(samples).subspan(2))
    std::ranges::transform(row, std::back_inserter(rows.emplace_back()), &Cell::text);
  page.table("Medians of the samples", rows);
}

}  // namespace

std::string markdown(const Report& report) {
  const bool simulated = is_simulated(report);
  MarkdownPage page(simulated);
  // A look-up judges nothing, so it must not read as a machine that passed.
  page.paragraph(fmt::format(
      "## gpuvet{}", report.expected_rates.empty() ? ": " + verdict_word(report.verdict) : ""));
  page.paragraph(md_text(report.summary));
  if (const std::string step = next_step(report); !step.empty()) page.paragraph(md_prose(step));
  if (simulated) page.paragraph("**Simulated.** Nothing here was measured on hardware.");
  md_facts(page, report);
  for (const Finding& finding : report.findings) md_finding(page, finding);
  md_rates(page, report);
  md_watch(page, report);

  for (const FleetTable& table : fleet_tables(report)) page.table(table.title, table.rows);
  page.list("Skipped", skip_phrases(report));
  page.list("Notes", report.seen.notes);
  page.list("Not tested", untested_phrases(report));
  return page.text();
}

}  // namespace gpuvet::render
