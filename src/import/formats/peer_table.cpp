#include "import/formats/peer_table.hpp"

#include <fmt/format.h>

#include <map>
#include <span>

#include "import/text/words.hpp"
#include "model/values/names.hpp"
#include "model/values/usage_error.hpp"

namespace gpuvet::importer {
namespace {

constexpr std::size_t longest_table_line = 400;

struct UnitName {
  std::string_view name;
  double value;
};

// These programs count a size's MB as 2^20 bytes.
constexpr std::array size_units{UnitName{"kib", 0x1p10}, UnitName{"kb", 0x1p10},
                                UnitName{"mib", 0x1p20}, UnitName{"mb", 0x1p20},
                                UnitName{"gib", 0x1p30}, UnitName{"gb", 0x1p30},
                                UnitName{"bytes", 1},    UnitName{"字节", 1}};
constexpr std::array rate_units{UnitName{"gib/s", 0x1p30 / 1e9}, UnitName{"gb/s", 1},
                                UnitName{"mb/s", 0x1p20 / 1e9}};

/// 0 when `text` names none.
double unit_in(std::string_view text, std::span<const UnitName> units) {
  for (const UnitName& unit : units) {
    if (contains(text, unit.name)) return unit.value;
  }
  return 0;
}

struct TableCell {
  std::string_view number;
  std::string_view suffix;  ///< a unit, or the whole of a cell that is no number
};

bool is_unit(std::string_view word) {
  const auto named = [&](const UnitName& unit) { return unit.name == word; };
  return has(names("x", "×", "倍"), word) || std::ranges::any_of(size_units, named) ||
         std::ranges::any_of(rate_units, named);
}

std::vector<TableCell> cells_of(std::string& line, bool commas) {
  for (char& letter : line) {
    if (contains(commas ? "|;\"*`," : "|;\"*`", {&letter, 1})) letter = ' ';
  }
  std::vector<TableCell> cells;
  for (const std::string_view word : split(line, ' ')) {
    const std::size_t digits = std::min(word.find_first_not_of("0123456789.,"), word.size());
    if (!cells.empty() && cells.back().suffix.empty() && is_unit(word)) {
      cells.back().suffix = word;
    } else if (!word.empty()) {
      cells.push_back({word.substr(0, digits), word.substr(digits)});
    }
  }
  return cells;
}

bool is_number(const TableCell& cell) {
  return !cell.number.empty() && is_digit(cell.number.front()) &&
         (cell.suffix.empty() || is_unit(cell.suffix));
}

bool is_left_empty(const TableCell& cell) {
  return cell.number.empty() && has(names("-", "--", "n/a", "na", "不支持"), cell.suffix);
}

}  // namespace

std::string with_ascii_punctuation(std::string_view line) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> marks{
      {{"（", "("}, {"）", ")"}, {"：", ": "}, {"，", ","}, {"｜", "|"}, {"│", "|"}}};
  std::string plain;
  while (!line.empty()) {
    const auto* mark = line.front() != '\xEF' && line.front() != '\xE2'
                           ? marks.end()
                           : std::ranges::find_if(marks, [&](const auto& each) {
                               return line.starts_with(each.first);
                             });
    plain += mark == marks.end() ? line.substr(0, 1) : mark->second;
    line.remove_prefix(mark == marks.end() ? 1 : mark->first.size());
  }
  return plain;
}

std::optional<PeerTable> PeerTable::from_heading(std::string_view line) {
  if (line.size() > longest_table_line || !(contains(line, "/s") || contains(line, "/S")))
    return std::nullopt;
  constexpr std::array<std::pair<std::string_view, Holds>, 11> words{{{"size", Holds::size},
                                                                      {"大小", Holds::size},
                                                                      {"数据量", Holds::size},
                                                                      {"direct", Holds::direct},
                                                                      {"nvlink", Holds::direct},
                                                                      {"p2p", Holds::direct},
                                                                      {"pcie", Holds::pcie},
                                                                      {"speed-up", Holds::other},
                                                                      {"speedup", Holds::other},
                                                                      {"speed up", Holds::other},
                                                                      {"加速比", Holds::other}}};
  // A column's heading runs from one of these words to the next.
  const std::string heading = lower_case(line);
  std::map<std::size_t, Holds> starts;
  for (const auto& [word, holds] : words) {
    for (auto at = heading.find(word); at != std::string::npos; at = heading.find(word, at + 1))
      starts[at] = holds;
  }
  // A size is also known by its unit, whatever the word in front of that.
  const std::string_view opening =
      std::string_view(heading).substr(0, starts.empty() ? 0 : starts.begin()->first);
  if (contains(opening, "(") && !contains(opening, "/s") && unit_in(opening, size_units) > 0)
    starts[0] = Holds::size;

  PeerTable table{};
  table.commas_ = contains(heading, ",");
  for (auto start = starts.begin(); start != starts.end(); ++start) {
    const auto next = std::next(start);
    const std::string_view text = std::string_view(heading).substr(
        start->first, next == starts.end() ? std::string::npos : next->first - start->first);
    Column column{start->second};
    if (column.holds == Holds::size) {
      column.unit = unit_in(text, size_units);
    } else if (column.holds != Holds::other) {
      column.unit = unit_in(text, rate_units);
      if (column.unit == 0) column.holds = Holds::other;  // such as "NVLink(ms)"
    }
    table.columns_.push_back(column);
    // Any other word after the unit heads a column of its own.
    if (after(text, ")").find_first_not_of(" |;,\"*`") != std::string_view::npos)
      table.columns_.emplace_back();
  }
  const auto count = [&](Holds holds) {
    return std::ranges::count(table.columns_, holds, &Column::holds);
  };
  const bool one_each = count(Holds::size) == 1 && count(Holds::direct) <= 1 &&
                        count(Holds::pcie) <= 1 && count(Holds::direct) + count(Holds::pcie) > 0;
  return one_each ? std::optional(table) : std::nullopt;
}

PeerRow PeerTable::read_row(std::string_view line) const {
  std::string text = lower_case(line.substr(0, longest_table_line));
  std::vector<TableCell> cells = cells_of(text, commas_);
  while (cells.size() > columns_.size() && cells.back().number.empty())
    cells.pop_back();  // remarks
  const bool fits = cells.size() == columns_.size();
  const auto numbers = static_cast<std::size_t>(std::ranges::count_if(cells, is_number));
  // Prose can start with a number too.
  if (cells.empty() || !is_number(cells.front()) || 2 * numbers < cells.size()) return {};

  PeerRow row{PeerRow::Kind::broken};
  if (!fits) return row;
  for (std::size_t at = 0; at < cells.size(); ++at) {
    const TableCell& cell = cells[at];
    const Column& column = columns_[at];
    const bool size = column.holds == Holds::size;
    if (column.holds == Holds::other || (!size && is_left_empty(cell))) continue;
    if (contains(cell.number, ",")) {
      throw UsageError(fmt::format(
          "in the row '{}', the comma of {} could mark decimals or thousands; write decimals with "
          "a point, and thousands without a mark",
          line.substr(0, longest_table_line), cell.number));
    }
    const std::span<const UnitName> units =
        size ? std::span<const UnitName>(size_units) : rate_units;
    const double unit = cell.suffix.empty() ? column.unit : unit_in(cell.suffix, units);
    const double value = is_number(cell) ? parse_figure(cell.number).value_or(-1) * unit : -1;
    if (unit == 0 || value < 0 || value > 1e15 || (size && value < 1)) return row;
    if (size) {
      row.size = {static_cast<std::uint64_t>(value)};
    } else {
      (column.holds == Holds::direct ? row.direct : row.pcie) = value;
      row.ends_short =
          at + 1 == cells.size() && cell.suffix.empty() && after(cell.number, ".").empty();
    }
  }
  row.kind = PeerRow::Kind::whole;
  return row;
}

}  // namespace gpuvet::importer
