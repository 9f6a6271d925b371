#pragma once

// Options' values, as people type them. All of these throw UsageError.

#include <fmt/format.h>

#include "model/machine.hpp"
#include "model/values/text.hpp"
#include "model/values/usage_error.hpp"

namespace gpuvet::cli {

/// The items between commas, none of them empty.
std::vector<std::string> parse_list(std::string_view text);
/// Indices, ranges such as "0-3", and UUIDs.
std::vector<std::string> parse_devices(std::string_view text);
std::uint64_t parse_whole(std::string_view text, std::uint64_t least, std::uint64_t most);
/// "4", "4,2" or "4x2x2".
Shape parse_shape(std::string_view text);

template <Named Enum>
Enum parse_name(std::string_view text, std::string_view noun) {
  if (const auto value = from_name<Enum>(lower_case(text))) return *value;
  throw UsageError(fmt::format("unknown {} '{}'; choose from {}", noun, text, list_names<Enum>()));
}

}  // namespace gpuvet::cli
