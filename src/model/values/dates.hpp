#pragma once

#include <ctime>
#include <optional>
#include <string>

namespace gpuvet {

/// "2026-01-31T12:00:00Z".
std::string utc_text(std::time_t time);
/// The reverse. Empty for anything else.
std::optional<std::time_t> parse_utc(const std::string& text);

}  // namespace gpuvet
