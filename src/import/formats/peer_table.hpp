#pragma once

// A table of rate against size between two GPUs, as examples/peer_bandwidth.cu and the usual
// tutorials print it, with English or Chinese headings.

#include <optional>
#include <string>
#include <vector>

#include "model/values/units.hpp"

namespace gpuvet::importer {

struct PeerRow {
  enum class Kind { other_text, whole, broken };
  Kind kind = Kind::other_text;
  Bytes size;
  std::optional<double> direct;  ///< GB/s
  std::optional<double> pcie;
  /// Its last cell is a rate without decimals, as a cut in that cell would leave it.
  bool ends_short = false;
};

class PeerTable {
 public:
  /// Empty when `line` is no such table's heading.
  static std::optional<PeerTable> from_heading(std::string_view line);

  /// Throws UsageError for a number that can be read in two ways.
  PeerRow read_row(std::string_view line) const;

 private:
  enum class Holds { size, direct, pcie, other };
  struct Column {
    Holds holds = Holds::other;
    double unit = 0;  ///< in bytes or in GB/s; 0 when the heading names none
  };

  std::vector<Column> columns_;
  bool commas_ = false;  ///< they separate the cells
};

/// `line` with the full-width punctuation of Chinese text turned into ASCII.
std::string with_ascii_punctuation(std::string_view line);

}  // namespace gpuvet::importer
