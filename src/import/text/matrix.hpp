#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

namespace gpuvet::importer {

/// A table of figures with numbered rows and columns.
struct Matrix {
  std::size_t columns = 0;
  std::map<int, std::vector<std::optional<double>>> rows;  ///< only whole ones; "N/A" is empty

  bool narrowed = false;  ///< it has more rows than columns, so it was cut at the right

  /// Takes a line if it is the column numbers or the next row. With `decimals`, a row whose last
  /// figure has fewer was cut in the middle of that figure.
  bool offer(std::string_view line, std::size_t decimals);

  std::optional<double> at(int row, int column) const;
  bool is_square() const { return columns > 0 && rows.size() == columns && !narrowed; }

  /// Calls `visit(row, column, figure)` for each figure.
  template <class Visit>
  void each(Visit visit) const {
    for (const auto& [row, cells] : rows) {
      for (std::size_t column = 0; column < cells.size(); ++column) {
        if (cells[column]) visit(row, static_cast<int>(column), *cells[column]);
      }
    }
  }
};

}  // namespace gpuvet::importer
