#include <fmt/format.h>

#include <utility>

#include "model/values/hosts.hpp"
#include "model/values/text.hpp"
#include "render/outline.hpp"
#include "render/phrases.hpp"

namespace gpuvet::render {
namespace {

/// A `quoted command` that fits a line counts as one word, so that it can be copied whole.
std::string_view first_word(std::string_view text, std::size_t room) {
  const std::size_t close = text.starts_with('`') ? text.substr(0, room).find('`', 1) : 0;
  return text.substr(0, text.find(' ', close == std::string_view::npos ? 0 : close));
}

std::vector<std::string> wrapped(std::string_view text, std::size_t room) {
  std::vector<std::string> lines(1);
  std::size_t used = 0;
  while (!text.empty()) {
    const std::string_view word = first_word(text, room);
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    if (word.empty()) continue;
    const std::size_t length = shown_width(word);
    if (used > 0 && used + 1 + length > room) {
      lines.emplace_back();
      used = 0;
    }
    lines.back().append(used > 0 ? " " : "").append(word);
    used += length + (used > 0 ? 1 : 0);
  }
  return lines;
}

class TextPrinter {
 public:
  TextPrinter(std::size_t width, bool simulated, bool colour)
      : width_(width), simulated_(simulated), colour_(colour) {}

  const std::string& text() const { return text_; }

  void print(Gap) { gap_due_ = !text_.empty(); }

  void print(const Line& line) {
    for (const Cell& cell : line.cells) put(column_ == 0 ? 0 : column_ + 2, cell);
    end_line();
  }

  void print(const Heading& heading) {
    const Cell title{heading.of_figures ? marked(heading.title) : heading.title, Tone::strong};
    print(Gap{});
    if (heading.indent > 0) return paragraph(heading.indent, title);
    print(Line{{title, {heading.detail, Tone::faint}}});
  }

  void print(const Fact& fact) {
    put(fact.name_column, fact.name);
    if (column_ > 0 && column_ >= fact.value_column) end_line();
    paragraph(fact.value_column, fact.value);
  }

  void print(const Outcome& outcome) {
    const Cell& status = outcome.status;
    if (outcome.criterion.empty()) return print(Fact{status, {outcome.text}, 8});
    const Cell name{fmt::format("{:<12}{}", outcome.criterion, status.text), status.tone};
    print(Fact{name, {outcome.text}, 20});
  }

  void print(const Footnote& note) { paragraph(2, {note.text, Tone::faint}); }

  void print(const List& list) {
    if (list.items.empty()) return;
    print(Heading{.title = list.title, .of_figures = false});
    if (list.short_items) return paragraph(2, {joined(list.items, "; ")});
    for (const std::string& item : list.items) print(Fact{{"-"}, {item}, 4});
  }

  void print(Table table) {
    if (!table.title.empty()) {
      print(Gap{});
      Cell& corner = table.rows.at(0).at(0);
      corner = {marked(table.title), Tone::strong, corner.span};
    }
    const std::vector<std::size_t> widths = table.widths();
    std::vector<std::size_t> starts;
    for (std::size_t index = 0, edge = 0; index < widths.size(); ++index) {
      starts.push_back(edge + table.column(index).gap_before);
      edge = starts.back() + widths[index];
    }
    for (const Row& row : table.rows) {
      std::size_t index = 0;
      for (const Cell& cell : row) {
        const Column column = table.column(index);
        const bool right = cell.span == 1 && column.align == Align::right;
        const std::size_t padding = right ? widths[index] - shown_width(cell.text) : 0;
        put(std::max(starts[index] + padding, column_ + column.gap_before), cell);
        index += cell.span;
      }
      end_line();
    }
  }

  void print(const FindingCard& card) {
    using enum FindingCard::Role;
    constexpr std::size_t indent = 6;
    const Tone tone = card.severity == Severity::info ? Tone::strong : tone_of(card.severity);
    const auto word = names("INFO", "WARN", "FAIL").at(static_cast<std::size_t>(card.severity));
    print(Gap{});
    print(Line{{{std::string(word), tone},
                {joined({compact_hosts(card.hosts), card.parts}), Tone::strong},
                {card.code, Tone::strong}}});
    for (const auto& [role, label, words] : card.paragraphs) {
      if (role == other_cause || role == fix) {
        const Cell name{label, role == fix ? Tone::strong : Tone::plain};
        print(Fact{name, {words}, indent + label.size() + 1, indent});
      } else {
        paragraph(indent,
                  {joined({label, words}, " "), role == identity ? Tone::faint : Tone::plain});
      }
    }
  }

  void print(const VerdictBanner& banner) {
    print(Gap{});
    if (!banner.verdict) return print(Line{{{banner.summary, Tone::strong}}});
    if (!banner.next_step.empty()) print(Fact{{"Next", Tone::strong}, {banner.next_step}, 6, 0});
    print(Line{{{marked(verdict_word(*banner.verdict)), tone_of(*banner.verdict)},
                {banner.summary},
                {banner.duration.empty() ? "" : "(" + banner.duration + ")", Tone::faint}}});
  }

 private:
  std::string marked(const std::string& title) const {
    return simulated_ ? title + " [simulated]" : title;
  }

  /// Wraps the text between column `indent` and the right edge.
  void paragraph(std::size_t indent, const Cell& cell) {
    for (const std::string& line : wrapped(cell.text, width_ - std::min(indent, width_ / 2))) {
      put(indent, {line, cell.tone});
      end_line();
    }
  }

  /// Starts the cell at `column`, or as soon after it as the line allows. All text passes through
  /// `printable` here, so none of it can drive the terminal.
  void put(std::size_t column, const Cell& cell) {
    if (cell.text.empty()) return;
    if (std::exchange(gap_due_, false)) text_ += '\n';
    const std::size_t start = std::max(column, column_);
    text_.append(start - column_, ' ');
    constexpr auto codes = names("", "2", "1", "32", "1;33", "1;31");
    const std::string_view code = colour_ ? codes.at(static_cast<std::size_t>(cell.tone)) : "";
    const std::string safe = printable(cell.text);
    text_ += code.empty() ? safe : fmt::format("\x1b[{}m{}\x1b[0m", code, safe);
    column_ = start + shown_width(cell.text);
  }

  void end_line() {
    text_.erase(text_.find_last_not_of(' ') + 1);
    text_ += '\n';
    column_ = 0;
  }

  std::size_t width_;
  bool simulated_;
  bool colour_;
  std::string text_;
  std::size_t column_ = 0;
  bool gap_due_ = false;
};

}  // namespace

std::string print_text(const Page& page, bool simulated, bool colour) {
  TextPrinter printer(page.width, simulated, colour);
  for (const Block& block : page.blocks)
    std::visit([&](const auto& each) { printer.print(each); }, block);
  return printer.text();
}

std::string text(const Report& report, TextStyle style) {
  // A later gpuvet's report is shown in full, since this one cannot tell which figures matter.
  const bool brief = style.brief && report.request.command == Command::check && !report.later.any;
  Page page{brief ? Format::brief : Format::text,
            static_cast<std::size_t>(std::max(style.width, 40)), style.for_file, !style.brief};
  const bool simulated = has_simulated_figures(report);
  if (simulated) {
    const std::string warning =
        simulation_name(report) + " is a model. Nothing below was measured on hardware.";
    page.add(Fact{{"SIMULATED", Tone::warning}, {warning}, 11, 0});
  }
  add_report(page, report);
  return print_text(page, simulated, style.colour);
}

}  // namespace gpuvet::render
