#include "import/text/matrix.hpp"

#include "import/piece.hpp"
#include "import/text/words.hpp"

namespace gpuvet::importer {
namespace {

/// The number of columns, when `line` is "0 1 2 ..." after at most one label.
std::size_t count_headings(std::string_view line) {
  if (line.empty()) return 0;
  if (!is_digit(line.front()) && !has(names("D\\D", "D\\\\D", "DD", "GPU"), take_word(line)))
    return 0;
  int count = 0;
  while (!line.empty()) {
    if (parse_index(take_word(line)) != count++) return 0;
  }
  return static_cast<std::size_t>(count);
}

}  // namespace

bool Matrix::offer(std::string_view line, std::size_t decimals) {
  if (columns == 0) {
    columns = count_headings(line);
    if (columns > 0) return true;
  }
  const auto row = parse_index(take_word(line));
  if (!row || (!rows.empty() && *row <= rows.rbegin()->first)) return false;
  const std::vector<std::string_view> words = words_of(line);
  if (words.empty() || words.size() != columns) return false;
  std::vector<std::optional<double>> cells;
  for (const std::string_view word : words) {
    cells.push_back(parse_figure(word));
    if (!cells.back() && word != "N/A") return false;
  }
  if (cells.back() && after(words.back(), ".").size() < decimals) return false;
  narrowed = narrowed || static_cast<std::size_t>(*row) == columns;
  if (static_cast<std::size_t>(*row) < columns) rows[*row] = std::move(cells);
  return true;
}

std::optional<double> Matrix::at(int row, int column) const {
  const auto found = rows.find(row);
  const auto place = static_cast<std::size_t>(column);
  return found == rows.end() || place >= found->second.size() ? std::nullopt : found->second[place];
}

}  // namespace gpuvet::importer
