#include <fmt/format.h>

#include "model/values/hosts.hpp"
#include "model/values/text.hpp"
#include "render/groups.hpp"
#include "render/sections/sections.hpp"

namespace gpuvet::render {
namespace {

/// "nvidia-smi 4, 0000:5d:00.0".
std::string where_to_find(const GpuIdentity& gpu) {
  return joined({gpu.nvml_index ? fmt::format("nvidia-smi {}", *gpu.nvml_index) : "", gpu.address});
}

/// "GPU 3 (nvidia-smi 4, 0000:5d:00.0)".
std::string located(const GpuIdentity& gpu) {
  const std::string where = where_to_find(gpu);
  return fmt::format("GPU {}{}", gpu.index, where.empty() ? "" : " (" + where + ")");
}

void add_identities(Page& page, const Finding& finding, bool for_file) {
  std::vector<std::string> lines = for_file ? identity_lines(finding) : std::vector<std::string>{};
  if (!for_file && finding.devices.size() > 1) {
    std::vector<std::string> each;
    std::ranges::transform(finding.devices, std::back_inserter(each), located);
    lines = {"These are " + joined(each) + "."};
  }
  for (const std::string& line : lines) page.hanging({}, 6, {line, Tone::faint});
}

void add_finding(Page& page, const Finding& finding, bool for_file) {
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
  add_identities(page, finding, for_file);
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
  if (const std::string step = next_step(report); !step.empty())
    page.hanging({"Next", Tone::strong}, 6, {step});
  page.line({{page.title(word).text, tones.at(verdict)},
             {std::string(summary_without_mark(report))},
             {seconds >= 0.005 ? fmt::format("({} s)", figure(seconds)) : "", Tone::faint}});
}

std::vector<std::string> phrases_of(const Report& report, const std::vector<Skip>& skips) {
  std::vector<std::string> phrases;
  const auto key = [](const Skip& skip) {
    return std::tuple(skip.check, skip.reason, skip.wanted);
  };
  for (const std::vector<Skip>& alike : grouped(skips, key)) {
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

}  // namespace

std::string finding_subject(const Finding& finding) {
  // Two GPUs are a source and a destination, or just two GPUs, so their order is kept unexplained.
  const std::vector<int>& gpus = finding.gpus;
  const bool two = is_pair(gpus);
  const std::string pes = finding.pes.size() == 1 ? "PE " : "PEs ";
  const std::string ranks = finding.ranks.size() == 1 ? "rank " : "ranks ";
  const bool one = !two && gpus.size() <= 2 && finding.devices.size() == 1;
  const std::string named = one ? located(finding.devices.front()) : gpus_phrase(gpus);
  return joined(
      {compact_hosts(finding.hosts), two ? fmt::format("GPUs {} and {}", gpus[0], gpus[1]) : named,
       finding.pes.empty() ? "" : pes + compact_list(finding.pes),
       finding.ranks.empty() ? "" : ranks + compact_list(finding.ranks), joined(finding.nics)});
}

std::vector<std::string> identity_lines(const Finding& finding) {
  const auto labelled = [](std::string_view label, const std::string& value) {
    return value.empty() ? "" : fmt::format("{} {}", label, value);
  };
  std::vector<std::string> lines;
  lines.reserve(finding.devices.size());
  for (const GpuIdentity& gpu : finding.devices) {
    lines.push_back(fmt::format(
        "GPU {} is {}.", gpu.index,
        joined({where_to_find(gpu), labelled("UUID", gpu.uuid), labelled("serial", gpu.serial),
                labelled("module", gpu.module_id ? std::to_string(*gpu.module_id) : ""),
                labelled("part", gpu.part_number), labelled("VBIOS", gpu.vbios)})));
  }
  return lines;
}

std::vector<std::string> untested_phrases(const Report& report) {
  std::vector<std::string> phrases;
  phrases.reserve(report.untested.size());
  for (const Untested& each : report.untested) phrases.push_back(each.phrase);
  return phrases;
}

std::vector<std::string> skip_phrases(const Report& report) {
  return phrases_of(report, report.seen.skipped);
}

void add_closing(Page& page, const Report& report, bool for_file) {
  for (const Finding& finding : report.findings) add_finding(page, finding, for_file);
  add_list(page, "Skipped", skip_phrases(report));
  add_list(page, "Notes", report.seen.notes);
  add_untested(page, report);
  if (!report.fleet.bad_nodes.empty()) {
    page.gap();
    page.line({{"Take out", Tone::strong}, {compact_hosts(report.fleet.bad_nodes)}});
  }
  add_verdict(page, report);
}

void add_brief_closing(Page& page, const Report& report) {
  constexpr std::size_t indent = 12;
  for (const Finding& finding : report.findings) {
    if (finding.severity > Severity::info) add_finding(page, finding, false);
  }
  page.gap();
  const auto remark = [&](const std::string& lead, const std::string& text) {
    if (!text.empty()) page.hanging({lead, Tone::strong}, indent, {text});
  };
  std::vector<std::string> facts;
  for (const Finding& finding : report.findings) {
    const std::string title(row_of(finding.code).title);
    if (finding.severity == Severity::info && !has(facts, title)) facts.push_back(title);
  }
  remark("Info", joined(facts, "; "));
  std::vector<Skip> parts = report.seen.skipped;
  std::erase_if(parts, [&](const Skip& skip) { return !has_begun(report, skip.check); });
  for (const std::string& phrase : phrases_of(report, parts)) remark("Skipped", phrase);
  const std::vector<std::string>& notes = report.seen.notes;
  const bool passed = report.verdict == Verdict::pass;
  for (const std::string& note : notes) remark("Note", passed ? "" : note);
  remark("Not tested", joined(untested_phrases(report), "; "));
  page.hanging(
      {}, indent,
      {fmt::format("--verbose shows every figure{}.",
                   passed && !notes.empty() ? ", and " + counted(notes.size(), "note") : ""),
       Tone::faint});
  add_verdict(page, report);
}

}  // namespace gpuvet::render
