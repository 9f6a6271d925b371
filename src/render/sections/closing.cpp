#include <fmt/format.h>

#include "model/values/hosts.hpp"
#include "model/values/text.hpp"
#include "render/groups.hpp"
#include "render/sections/sections.hpp"

namespace gpuvet::render {
namespace {

void add_finding(Page& page, const Finding& finding) {
  constexpr std::size_t indent = 6;
  constexpr std::array tones{Tone::strong, Tone::warning, Tone::bad};
  const auto severity = static_cast<std::size_t>(finding.severity);
  page.gap();
  page.line({{std::string(names("INFO", "WARN", "FAIL").at(severity)), tones.at(severity)},
             {finding_subject(finding), Tone::strong},
             {std::string(name_of(finding.code)), Tone::strong}});
  if (!finding.evidence.empty()) page.hanging({}, indent, {finding.evidence});
  if (!finding.cause.empty()) {
    page.hanging({}, indent,
                 {fmt::format("Cause ({}): {}", name_of(finding.confidence), finding.cause)});
  }
  for (const std::string& other : finding.other_causes) {
    page.hanging({"      Or:"}, indent + 4, {other});
  }
  if (!finding.fix.empty()) page.hanging({"      Fix:", Tone::strong}, indent + 5, {finding.fix});
}

void add_list(Page& page, const std::string& title, const std::vector<std::string>& items) {
  if (items.empty()) return;
  page.gap();
  page.line({{title, Tone::strong}});
  for (const std::string& item : items) page.hanging({"  -"}, 4, {item});
}

void add_untested(Page& page, const Report& report) {
  if (report.untested.empty()) return;
  const bool imported = report.request.command == Command::explain;
  page.gap();
  page.line({{imported ? "Not shown by this evidence" : "Not tested", Tone::strong}});
  page.hanging({}, 2, {joined(untested_phrases(report), "; ")});
}

void add_verdict(Page& page, const Report& report) {
  constexpr std::array tones{Tone::good, Tone::warning, Tone::warning, Tone::bad};
  const auto verdict = static_cast<std::size_t>(report.verdict);
  const std::string word = verdict_word(report.verdict);
  const double seconds = report.seconds.count();
  page.gap();
  // A look-up judges nothing, so it must not read as a machine that passed.
  if (!report.expected_rates.empty()) return page.line({{report.summary, Tone::strong}});
  page.line({{page.title(word).text, tones.at(verdict)},
             {std::string(summary_without_mark(report))},
             {seconds >= 0.005 ? fmt::format("({} s)", figure(seconds)) : "", Tone::faint}});
}

}  // namespace

std::string finding_subject(const Finding& finding) {
  // Two GPUs are a source and a destination, or just two GPUs, so their order is kept unexplained.
  const std::vector<int>& gpus = finding.gpus;
  const bool two = is_pair(gpus);
  const std::string pes = finding.pes.size() == 1 ? "PE " : "PEs ";
  return joined({compact_hosts(finding.hosts),
                 two ? fmt::format("GPUs {} and {}", gpus[0], gpus[1]) : gpus_phrase(gpus),
                 finding.pes.empty() ? "" : pes + compact_list(finding.pes)});
}

std::vector<std::string> untested_phrases(const Report& report) {
  std::vector<std::string> phrases;
  phrases.reserve(report.untested.size());
  for (const Untested& each : report.untested) phrases.push_back(each.phrase);
  return phrases;
}

std::vector<std::string> skip_phrases(const Report& report) {
  std::vector<std::string> phrases;
  const auto key = [](const Skip& skip) {
    return std::tuple(skip.check, skip.reason, skip.wanted);
  };
  for (const std::vector<Skip>& alike : grouped(report.seen.skipped, key)) {
    std::vector<int> gpus;
    for (const Skip& skip : alike) gpus.insert(gpus.end(), skip.gpus.begin(), skip.gpus.end());
    const Skip& skip = alike.front();
    // What a whole node left undone belongs to no one check.
    const bool whole = spans_nodes(report) && skip.check == Check::driver;
    const std::string what =
        whole ? "" : joined({std::string(name_of(skip.check)), gpus_phrase(gpus)}, " on ");
    phrases.push_back(joined({what, skip.reason}, ": ") +
                      (skip.wanted ? " (leaves the run incomplete)" : ""));
  }
  return phrases;
}

void add_closing(Page& page, const Report& report) {
  for (const Finding& finding : report.findings) add_finding(page, finding);
  add_list(page, "Skipped", skip_phrases(report));
  add_list(page, "Notes", report.seen.notes);
  add_untested(page, report);
  if (!report.fleet.bad_nodes.empty()) {
    page.gap();
    page.line({{"Take out", Tone::strong}, {compact_hosts(report.fleet.bad_nodes)}});
  }
  add_verdict(page, report);
}

}  // namespace gpuvet::render
