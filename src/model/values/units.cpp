#include "model/values/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "model/values/text.hpp"
#include "model/values/usage_error.hpp"

namespace gpuvet {
namespace {

struct Quantity {
  double number;
  std::string unit;
};

std::optional<Quantity> split_quantity(std::string_view text) {
  text = trim(text);
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto number = parse_number<double>(text.substr(0, digits));
  if (!number) return std::nullopt;
  return Quantity{*number, lower_case(trim(text.substr(digits)))};
}

std::optional<double> bytes_per(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const std::size_t power = std::string_view("kmgt").find(unit.front());
  const std::string_view rest = unit.substr(1);
  if (power == std::string_view::npos) return std::nullopt;
  if (!rest.empty() && rest != "b" && rest != "i" && rest != "ib") return std::nullopt;
  return std::pow(1024.0, static_cast<double>(power + 1));
}

}  // namespace

std::string to_string(Bytes bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB"};
  double value = bytes.real();
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < units.size(); ++unit) value /= 1024;
  return fmt::format("{:.{}f} {}", value, value == std::floor(value) ? 0 : 1, units[unit]);
}

Bytes parse_size(std::string_view text) {
  const auto quantity = split_quantity(text);
  const auto factor = quantity ? bytes_per(quantity->unit) : std::nullopt;
  if (!quantity || !factor) {
    throw UsageError(fmt::format("'{}' is not a size; write it as 4096, 64M or 1.5GiB", text));
  }
  const double count = std::round(quantity->number * *factor);
  if (count < 1) throw UsageError(fmt::format("the size '{}' is less than one byte", text));
  if (count > 0x1p50) throw UsageError(fmt::format("the size '{}' is over 1024 TiB", text));
  return {static_cast<std::uint64_t>(count)};
}

std::vector<Bytes> parse_sizes(std::string_view text) {
  std::vector<Bytes> sizes;
  for (const std::string_view item : split(text, ',')) {
    const auto ends = split(item, ':');
    if (ends.size() > 2) {
      throw UsageError(fmt::format("'{}' is not a range of sizes; write it as 1M:1G", item));
    }
    const Bytes first = parse_size(ends.front());
    const Bytes last = parse_size(ends.back());
    if (first > last) {
      throw UsageError(fmt::format("the range '{}' runs backwards; write it as {}:{}", item,
                                   ends.back(), ends.front()));
    }
    for (Bytes size = first; size < last; size = size * 2) sizes.push_back(size);
    sizes.push_back(last);
  }
  std::sort(sizes.begin(), sizes.end());
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  return sizes;
}

Seconds parse_duration(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, double>, 7> units{
      {{"", 1}, {"s", 1}, {"ms", 1e-3}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}}};
  constexpr double year = 365 * 24 * 3600;
  if (const auto quantity = split_quantity(text)) {
    for (const auto& [unit, factor] : units) {
      if (unit != quantity->unit) continue;
      const double seconds = quantity->number * factor;
      if (seconds > 0 && seconds <= year) return Seconds{seconds};
      throw UsageError(fmt::format("the time '{}' must be above zero and at most a year", text));
    }
  }
  throw UsageError(fmt::format("'{}' is not a time; write it as 30s, 500ms or 2m", text));
}

}  // namespace gpuvet
