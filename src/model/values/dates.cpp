#include "model/values/dates.hpp"

#include <array>

namespace gpuvet {
namespace {

constexpr const char* utc_form = "%Y-%m-%dT%H:%M:%SZ";

}  // namespace

std::string utc_text(std::time_t time) {
  std::tm parts{};
  std::array<char, 32> text{};
  if (gmtime_r(&time, &parts) == nullptr) return {};
  return {text.data(), std::strftime(text.data(), text.size(), utc_form, &parts)};
}

std::optional<std::time_t> parse_utc(const std::string& text) {
  std::tm parts{};
  const char* end = strptime(text.c_str(), utc_form, &parts);
  if (end == nullptr || *end != '\0') return std::nullopt;
  return timegm(&parts);
}

}  // namespace gpuvet
