#include "import/text/words.hpp"

#include <fmt/format.h>

#include "import/piece.hpp"

namespace gpuvet::importer {

std::string_view after(std::string_view text, std::string_view marker) {
  take_until(text, marker);
  return text;
}

std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  while (!line.empty() && words.size() < 4 * most_gpus) words.push_back(take_word(line));
  return words;
}

std::vector<std::string_view> barred_cells(std::string_view line) {
  constexpr std::size_t most_cells = 32;
  std::vector<std::string_view> cells;
  if (!take(line, "|")) return cells;
  while (!line.empty() && cells.size() < most_cells) cells.push_back(trim(take_until(line, "|")));
  return cells;
}

bool made_of(std::string_view text, std::string_view letters) {
  return !text.empty() && text.find_first_not_of(letters) == std::string_view::npos;
}

std::optional<double> parse_figure(std::string_view text) {
  if (text.empty() || !is_digit(text.front())) return std::nullopt;
  const auto figure = parse_number<double>(text);
  return figure && *figure < 1e12 ? figure : std::nullopt;
}

std::optional<int> leading_number(std::string_view text) {
  return parse_number<int>(text.substr(0, text.find_first_not_of("0123456789")));
}

std::optional<int> parse_index(std::string_view text) {
  const auto index = parse_number<std::uint8_t>(text);
  return index ? std::optional<int>(*index) : std::nullopt;
}

std::string parse_address(std::string_view text) {
  const auto domain = parse_number<std::uint32_t>(take_until(text, ":"), 16);
  const auto bus = parse_number<std::uint8_t>(take_until(text, ":"), 16);
  const auto device = parse_number<std::uint8_t>(take_until(text, "."), 16);
  const auto function = parse_number<std::uint8_t>(text.empty() ? "0" : text, 8);
  if (!domain || !bus || !device || !function) return {};
  return fmt::format("{:04x}:{:02x}:{:02x}.{}", *domain, *bus, *device, *function);
}

std::string parse_guid(std::string_view text) {
  const auto guid = take(text, "0x") ? parse_number<std::uint64_t>(text, 16) : std::nullopt;
  return guid > 0U ? fmt::format("{:016x}", *guid) : "";
}

std::optional<int> parse_cuda_version(std::string_view text) {
  text = take_word(text);
  if (!contains(text, ".")) return parse_number<int>(text);
  const auto major = parse_index(take_until(text, "."));
  const auto minor = parse_index(take_until(text, "."));
  if (!major || !minor) return std::nullopt;
  return *major * 1000 + *minor * 10;
}

std::optional<ListedGpu> parse_listed_gpu(std::string_view text) {
  const auto index = parse_index(take_until(text, ": "));
  if (!index || text.empty()) return std::nullopt;
  std::string_view name = take_until(text, " (");
  if (take(name, "\"")) name = take_until(name, "\"");
  const std::string_view detail = contains(text, ")") ? take_until(text, ")") : "";
  return ListedGpu{*index, std::string(name), std::string(detail)};
}

}  // namespace gpuvet::importer
