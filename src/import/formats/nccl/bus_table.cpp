#include "import/formats/nccl/run.hpp"
#include "import/text/words.hpp"

namespace gpuvet::importer {
namespace {

/// Between spaces, a unit stays with the heading or the figure before it.
std::vector<std::string> bus_cells(std::string_view line, char separator) {
  constexpr std::size_t most_cells = 32;
  constexpr auto units = names("B", "KB", "MB", "GB", "KiB", "MiB", "GiB", "us", "ms", "s", "GB/s",
                               "GBps", "Gb/s", "Gbps", "bw", "BW", "bandwidth", "Bandwidth");
  std::vector<std::string> cells;
  if (separator == '|') take(line, "|");
  while (!line.empty() && cells.size() < most_cells) {
    const std::string_view cell = trim(take_until(line, {&separator, 1}));
    const bool joins =
        separator == ' ' && !cells.empty() && (cell.starts_with('(') || has(units, cell));
    if (!joins) cells.emplace_back();
    std::ranges::copy_if(cell, std::back_inserter(cells.back()), [](char letter) {
      return letter != ' ' && letter != '"' && letter != '*';
    });
  }
  return cells;
}

bool heads(const std::string& heading, std::string_view kind) {
  std::string lower = lower_case(heading);
  std::erase(lower, '_');
  return contains(lower, std::string(kind) + "bw") ||
         contains(lower, std::string(kind) + "bandwidth");
}

bool heads_sizes(const std::string& heading) {
  const std::string lower = lower_case(heading);
  return contains(lower, "size") || contains(lower, "payload") || contains(lower, "bytes");
}

/// The figure, and its unit or else the heading, which may name one.
std::pair<std::optional<double>, std::string_view> figure_and_unit(std::string_view cell,
                                                                   std::string_view heading) {
  const std::size_t end = std::min(cell.find_first_not_of("0123456789."), cell.size());
  const bool plain = end == cell.size() || std::isalpha(static_cast<unsigned char>(cell[end])) != 0;
  return {plain ? parse_figure(cell.substr(0, end)) : std::nullopt,
          end < cell.size() ? cell.substr(end) : heading};
}

std::optional<double> bus_rate(std::string_view cell, std::string_view heading) {
  const auto [figure, unit] = figure_and_unit(cell, heading);
  if (!figure) return std::nullopt;
  if (contains(unit, "MB")) return *figure / 1000;
  return contains(unit, "Gb") ? *figure / 8 : *figure;
}

/// Benchmarks step through powers of two, whichever way they spell the unit.
std::optional<Bytes> bus_size(std::string_view cell, std::string_view heading) {
  auto [figure, unit] = figure_and_unit(cell, heading);
  if (unit == heading)
    unit = heading.substr(std::min(heading.find_last_of("(_["), heading.size() - 1) + 1);
  const std::size_t power = unit.empty() ? 0
                                         : std::string_view("KMG").find(static_cast<char>(
                                               std::toupper(static_cast<unsigned char>(unit[0])))) +
                                               1;
  const double bytes = figure.value_or(0) * static_cast<double>(1ULL << (10 * power));
  return figure && bytes < 1e15 ? std::optional(Bytes{static_cast<std::uint64_t>(bytes)})
                                : std::nullopt;
}

}  // namespace

std::optional<BusTable> BusTable::from_heading(std::string_view line) {
  if (line.size() > 400 || !contains(lower_case(line), "bus")) return std::nullopt;
  BusTable table;
  for (const char separator : {',', ';', '|'}) {
    if (line.find(separator) != std::string_view::npos) table.separator_ = separator;
  }
  table.headings_ = bus_cells(line, table.separator_);
  const auto of_bus = [](const std::string& heading) {
    return heads(heading, "bus") && !contains(heading, ":");
  };
  if (std::ranges::none_of(table.headings_, of_bus) ||
      std::ranges::none_of(table.headings_, heads_sizes))
    return std::nullopt;
  return table;
}

std::optional<NcclRow> BusTable::read_row(std::string_view line) const {
  const std::vector<std::string> cells = bus_cells(line, separator_);
  if (cells.size() != headings_.size()) return std::nullopt;
  std::optional<Bytes> size;
  std::optional<double> algbw;
  std::optional<NcclRow> slowest;
  for (std::size_t at = 0; at < cells.size(); ++at) {
    if (!size && heads_sizes(headings_[at])) size = bus_size(cells[at], headings_[at]);
    if (heads(headings_[at], "alg")) algbw = bus_rate(cells[at], headings_[at]);
    if (!heads(headings_[at], "bus")) continue;
    const auto rate = bus_rate(cells[at], headings_[at]);
    if (rate && (!slowest || *rate < slowest->busbw))
      slowest = NcclRow{.algbw = algbw, .busbw = *rate};
  }
  if (!size || !slowest) return std::nullopt;
  slowest->size = *size;
  if (!slowest->algbw) slowest->algbw = algbw;
  return slowest;
}

}  // namespace gpuvet::importer
