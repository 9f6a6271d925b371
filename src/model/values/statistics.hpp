#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace gpuvet {

/// Between the two nearest of `sorted`, which is not empty.
inline double quantile(std::span<const double> sorted, double fraction) {
  const double place = fraction * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  const std::size_t above = std::min(below + 1, sorted.size() - 1);
  return std::lerp(sorted[below], sorted[above], place - static_cast<double>(below));
}

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return quantile(values, 0.5);
}

/// The median as one of the items: of an even number, the later of the two in the middle.
template <class Item, class Before = std::less<>>
Item middle_item(std::vector<Item> items, Before before = {}) {
  std::sort(items.begin(), items.end(), before);
  return items[items.size() / 2];
}

/// The value that more than half of the items have.
template <class Item>
std::optional<Item> majority_of(std::span<const Item> items) {
  std::map<Item, std::size_t> votes;
  for (const Item& item : items) {
    if (++votes[item] * 2 > items.size()) return item;
  }
  return std::nullopt;
}

}  // namespace gpuvet
