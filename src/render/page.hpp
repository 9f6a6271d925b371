#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "render/formats/text.hpp"

namespace gpuvet::render {

enum class Tone { plain, faint, strong, good, warning, bad };

struct Cell {
  std::string text = {};
  Tone tone = Tone::plain;
  std::size_t span = 1;  ///< a cell over several columns is set left, and widens none of them
};
using Row = std::vector<Cell>;

enum class Align { left, right };

struct Column {
  Align align = Align::right;
  std::size_t least = 0;
  std::size_t gap = 2;  ///< before it
};

struct Table {
  std::vector<Column> columns;  ///< those not listed are like `Column{}`
  std::vector<Row> rows;

  std::vector<std::size_t> widths() const;
  std::size_t width() const;
};

/// One thing that was put on a page, before it was fitted to a terminal.
struct Block {
  enum class Kind { line, hanging, table };
  Kind kind = Kind::line;
  Table table;  ///< a line is its one row; so are the lead and the text that hangs from it
};

/// Terminal text in the making. All of it passes through `printable` here, so callers need not
/// know which strings came from outside.
class Page {
 public:
  /// With `blocks`, it also keeps there what it is given, for another format to lay out.
  Page(TextStyle style, bool simulated, std::vector<Block>* blocks = nullptr);

  std::size_t width() const { return width_; }
  bool simulated() const { return simulated_; }
  /// `text` as the title of figures, which says so when they are simulated.
  Cell title(const std::string& text) const;

  /// One empty line before whatever comes next.
  void gap();
  /// Cells two spaces apart, never wrapped.
  void line(const Row& cells);
  /// `text` wrapped between column `indent` and the right edge, with `lead` in the margin.
  void hanging(const Cell& lead, std::size_t indent, const Cell& text);
  void footnote(const std::string& text) { hanging({}, 2, {text, Tone::faint}); }
  void table(const Table& table);

  const std::string& text() const { return text_; }

 private:
  /// Starts `cell` at `column`, or as soon after as the line allows.
  void put(std::size_t column, const Cell& cell);
  void end_line();

  bool colour_;
  bool simulated_;
  std::size_t width_;
  std::vector<Block>* blocks_;
  std::string text_;
  std::size_t column_ = 0;
  bool gap_due_ = false;
};

}  // namespace gpuvet::render
