#pragma once

// An enumeration gets its names, for flags, JSON and messages, from a function `names_of(Enum)`
// beside it that lists them in order.
//
// A report from a later gpuvet can hold names that are not in the list. Each becomes a value beyond
// the enumeration's own, which keeps its name and equals no other.

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace gpuvet {

template <class... Names>
constexpr auto names(Names... each) {
  return std::array<std::string_view, sizeof...(each)>{each...};
}

template <class Enum>
concept Named = requires(Enum value) {
  names_of(value);
};

/// The number that stands for a name which no enumeration here has, for the rest of the process.
int intern_later_name(std::string_view name);
std::string_view later_name(int number);

template <Named Enum>
constexpr auto names_in = names_of(Enum{});

/// False for a value that only a later gpuvet knows.
template <Named Enum>
constexpr bool is_known(Enum value) {
  return static_cast<std::size_t>(value) < names_in<Enum>.size();
}

template <Named Enum>
constexpr std::string_view name_of(Enum value) {
  return is_known(value) ? names_in<Enum>[static_cast<std::size_t>(value)]
                         : later_name(static_cast<int>(value));
}

template <Named Enum>
constexpr auto every() {
  std::array<Enum, names_in<Enum>.size()> values{};
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<Enum>(i);
  return values;
}

template <Named Enum>
constexpr std::optional<Enum> from_name(std::string_view name) {
  for (const Enum value : every<Enum>()) {
    if (name_of(value) == name) return value;
  }
  return std::nullopt;
}

/// The value of that name, known or not.
template <Named Enum>
Enum from_any_name(std::string_view name) {
  const std::optional<Enum> known = from_name<Enum>(name);
  return known ? *known : static_cast<Enum>(intern_later_name(name));
}

/// "quick, standard, deep".
template <Named Enum>
std::string list_names() {
  std::string list;
  for (const std::string_view name : names_in<Enum>) {
    list.append(list.empty() ? "" : ", ").append(name);
  }
  return list;
}

/// Whether a table has a row for each value before `count`, in the enumeration's order.
template <class Row, std::size_t size>
constexpr bool has_every_row(const std::array<Row, size>& rows) {
  for (std::size_t i = 0; i < size; ++i) {
    if (static_cast<std::size_t>(rows[i].id) != i) return false;
  }
  return size == static_cast<std::size_t>(decltype(Row::id)::count);
}

template <class Row, std::size_t size>
constexpr auto names_of_rows(const std::array<Row, size>& rows) {
  std::array<std::string_view, size> all{};
  for (std::size_t i = 0; i < size; ++i) all[i] = rows[i].name;
  return all;
}

template <class Range, class Value>
constexpr bool has(const Range& range, const Value& value) {
  return std::find(range.begin(), range.end(), value) != range.end();
}

}  // namespace gpuvet
