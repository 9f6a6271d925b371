#pragma once

// Taking cleaned lines apart.

#include "model/values/text.hpp"

namespace gpuvet::importer {

/// Removes the text up to the next `separator`, and that too, and returns it.
inline std::string_view take_until(std::string_view& text, std::string_view separator) {
  const std::string_view taken =
      text.substr(0, separator.size() == 1 ? text.find(separator.front()) : text.find(separator));
  text.remove_prefix(std::min(taken.size() + separator.size(), text.size()));
  return taken;
}
inline std::string_view take_line(std::string_view& text) { return take_until(text, "\n"); }
inline std::string_view take_word(std::string_view& text) { return take_until(text, " "); }
/// Removes `start`, which is not empty, if `text` starts with it.
inline bool take(std::string_view& text, std::string_view start) {
  // Most calls fail at the first letter, and a long log makes millions of them.
  if (text.empty() || text.front() != start.front() || !text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}
/// What follows the first `marker`; empty when there is none.
std::string_view after(std::string_view text, std::string_view marker);
/// The first words of a line: no format has more than these.
std::vector<std::string_view> words_of(std::string_view line);

/// The first cells of "| a | b |", trimmed. Empty for a line that does not start with a bar.
std::vector<std::string_view> barred_cells(std::string_view line);

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool made_of(std::string_view text, std::string_view letters);

/// A figure that a tool could have measured: finite, and not negative.
std::optional<double> parse_figure(std::string_view text);
/// The whole number that `text` starts with.
std::optional<int> leading_number(std::string_view text);
/// A GPU's number.
std::optional<int> parse_index(std::string_view text);
/// "00000000:1B:00" or "0000:1b:00.0" as sysfs writes it. Empty for anything else.
std::string parse_address(std::string_view text);
/// "0x2c90300a1" as 16 digits, the form of `Nic::guid`. Empty for anything else.
std::string parse_guid(std::string_view text);

/// "12.4" or "12040" as 12040.
std::optional<int> parse_cuda_version(std::string_view text);

struct ListedGpu {
  int index = 0;
  std::string name;
  std::string detail;  ///< what followed in brackets
};
/// "0: NVIDIA H100 (00000000:1b:00)", as several tools list their GPUs.
std::optional<ListedGpu> parse_listed_gpu(std::string_view text);

}  // namespace gpuvet::importer
