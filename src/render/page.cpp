#include "render/page.hpp"

#include <fmt/format.h>

#include <utility>

#include "model/values/text.hpp"

namespace gpuvet::render {
namespace {

std::size_t shown_width(std::string_view text) {
  const std::string safe = printable(text);
  return static_cast<std::size_t>(std::count_if(safe.begin(), safe.end(), [](char byte) {
    return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80;
  }));
}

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

Column column_at(const Table& table, std::size_t index) {
  return index < table.columns.size() ? table.columns[index] : Column{};
}

}  // namespace

std::vector<std::size_t> Table::widths() const {
  std::vector<std::size_t> found;
  for (const Row& row : rows) {
    std::size_t index = 0;
    for (const Cell& cell : row) {
      while (found.size() < index + cell.span) {
        found.push_back(column_at(*this, found.size()).least);
      }
      if (cell.span == 1) found[index] = std::max(found[index], shown_width(cell.text));
      index += cell.span;
    }
  }
  return found;
}

std::size_t Table::width() const {
  std::size_t total = 0;
  std::size_t index = 0;
  for (const std::size_t each : widths()) total += column_at(*this, index++).gap + each;
  return total;
}

Page::Page(TextStyle style, bool simulated, std::vector<Block>* blocks)
    : colour_(style.colour),
      simulated_(simulated),
      width_(static_cast<std::size_t>(std::max(style.width, 40))),
      blocks_(blocks) {}

Cell Page::title(const std::string& text) const {
  return {simulated_ ? text + " [simulated]" : text, Tone::strong};
}

void Page::gap() { gap_due_ = !text_.empty(); }

void Page::put(std::size_t column, const Cell& cell) {
  if (cell.text.empty()) return;
  if (std::exchange(gap_due_, false)) text_ += '\n';
  const std::size_t start = std::max(column, column_);
  text_.append(start - column_, ' ');
  constexpr auto codes = names("", "2", "1", "32", "1;33", "1;31");
  const std::string safe = printable(cell.text);
  text_ +=
      colour_ && cell.tone != Tone::plain
          ? fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(cell.tone)), safe)
          : safe;
  column_ = start + shown_width(cell.text);
}

void Page::end_line() {
  text_.erase(text_.find_last_not_of(' ') + 1);
  text_ += '\n';
  column_ = 0;
}

void Page::line(const Row& cells) {
  if (blocks_ != nullptr) blocks_->push_back({Block::Kind::line, {{}, {cells}}});
  for (const Cell& cell : cells) put(column_ == 0 ? 0 : column_ + 2, cell);
  end_line();
}

void Page::hanging(const Cell& lead, std::size_t indent, const Cell& text) {
  if (blocks_ != nullptr) blocks_->push_back({Block::Kind::hanging, {{}, {{lead, text}}}});
  put(0, lead);
  if (column_ > 0 && column_ >= indent) end_line();
  for (const std::string& each : wrapped(text.text, width_ - std::min(indent, width_ / 2))) {
    put(indent, {each, text.tone});
    end_line();
  }
}

void Page::table(const Table& table) {
  if (blocks_ != nullptr) blocks_->push_back({Block::Kind::table, table});
  const std::vector<std::size_t> widths = table.widths();
  std::vector<std::size_t> starts;
  for (std::size_t index = 0, edge = 0; index < widths.size(); ++index) {
    starts.push_back(edge + column_at(table, index).gap);
    edge = starts.back() + widths[index];
  }
  for (const Row& row : table.rows) {
    std::size_t index = 0;
    for (const Cell& cell : row) {
      const Column column = column_at(table, index);
      const bool right = cell.span == 1 && column.align == Align::right;
      const std::size_t start =
          starts[index] + (right ? widths[index] - shown_width(cell.text) : 0);
      put(std::max(start, column_ + column.gap), cell);
      index += cell.span;
    }
    end_line();
  }
}

}  // namespace gpuvet::render
