#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gpuvet {

using Seconds = std::chrono::duration<double>;

struct Bytes {
  std::uint64_t count = 0;

  auto operator<=>(const Bytes&) const = default;
  constexpr Bytes operator+(Bytes other) const { return {count + other.count}; }
  constexpr Bytes operator-(Bytes other) const { return {count - other.count}; }
  constexpr Bytes operator*(std::uint64_t times) const { return {count * times}; }
  constexpr Bytes operator/(std::uint64_t parts) const { return {count / parts}; }
  constexpr double real() const { return static_cast<double>(count); }
  constexpr Bytes share(double fraction) const {
    return {static_cast<std::uint64_t>(real() * fraction)};
  }
  constexpr Bytes rounded_down(Bytes unit) const { return unit * (count / unit.count); }
  constexpr Bytes rounded_up(Bytes unit) const {
    return (*this + unit - Bytes{1}).rounded_down(unit);
  }
};

constexpr Bytes kib(std::uint64_t count) { return {count << 10U}; }
constexpr Bytes mib(std::uint64_t count) { return {count << 20U}; }
constexpr Bytes gib(std::uint64_t count) { return {count << 30U}; }

/// 10^9 bytes a second.
struct Rate {
  double gbps = 0;

  auto operator<=>(const Rate&) const = default;
  constexpr Rate operator+(Rate other) const { return {gbps + other.gbps}; }
  constexpr Rate operator*(double factor) const { return {gbps * factor}; }
  constexpr double operator/(Rate other) const { return gbps / other.gbps; }
};

constexpr Rate operator/(Bytes bytes, Seconds time) { return {bytes.real() / time.count() / 1e9}; }
constexpr Seconds operator/(Bytes bytes, Rate rate) {
  return Seconds{bytes.real() / 1e9 / rate.gbps};
}

/// "128 MiB", "1.5 GiB", "12 B".
std::string to_string(Bytes bytes);

// The parsers throw UsageError.

/// "1g", "1GB", "1GiB", "1.5G" or "4096". Every unit is a power of 1024.
Bytes parse_size(std::string_view text);
/// A comma-separated list of sizes and of ranges "1M:1G", which double from end to end.
std::vector<Bytes> parse_sizes(std::string_view text);
/// "30s", "2m", "500ms", "1h", or a bare number of seconds.
Seconds parse_duration(std::string_view text);

}  // namespace gpuvet
