#include "import/text/clean_up.hpp"

#include <array>

#include "import/text/words.hpp"

namespace gpuvet::importer {
namespace {

void append_utf8(std::string& text, std::uint32_t point) {
  const unsigned more = point < 0x80 ? 0 : (point < 0x800 ? 1 : (point < 0x10000 ? 2 : 3));
  constexpr std::array<std::uint32_t, 4> leads{0, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(leads.at(more) | point >> (6 * more));
  for (unsigned left = more; left > 0; --left) {
    text += static_cast<char>(0x80U | (point >> (6 * (left - 1)) & 0x3FU));
  }
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) -> std::uint32_t {
    const std::uint32_t first = static_cast<unsigned char>(bytes[at]);
    const std::uint32_t second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8U | second : second << 8U | first;
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    std::uint32_t point = unit(at);
    if (point >> 10U == 0x36 && at + 3 < bytes.size() && unit(at + 2) >> 10U == 0x37) {
      at += 2;
      point = 0x10000 + ((point & 0x3FFU) << 10U | (unit(at) & 0x3FFU));
    }
    append_utf8(text, point);
  }
  return text;
}

/// Without a mark, UTF-16 shows by a zero in every other byte.
bool zeros_at(std::string_view bytes, std::size_t parity) {
  const std::string_view sample = bytes.substr(0, 256);
  std::size_t units = 0;
  for (std::size_t at = 0; at + 1 < sample.size(); at += 2) {
    if (sample[at + parity] == '\0' && sample[at + 1 - parity] != '\0') ++units;
  }
  return units > sample.size() / 4;
}

/// Removes a terminal's escape sequence, also as it looks once a paste has mangled its ESC.
bool take_escape(std::string_view& text) {
  std::string_view rest = text;
  if (take(rest, "\x1b]")) {
    text = rest.substr(std::min(rest.find_first_of("\a\x1b\n"), rest.size()));
    return true;
  }
  if (take(text, "\x1b(B") || take(text, "\x1b\\")) return true;
  const bool real = take(rest, "\x1b[");
  if (!real && !take(rest, "^[[") && !take(rest, "\xEF\xBF\xBD[") && !take(rest, "\xE2\x90\x9B[") &&
      !take(rest, "[")) {
    return false;
  }
  const std::size_t end = rest.substr(0, 32).find_first_not_of("0123456789;?");
  if (end == std::string_view::npos || rest[end] == '\n') return false;
  if (!real && (end == 0 || rest[end] != 'm')) return false;
  text = rest.substr(end + 1);
  return true;
}

/// Removes a character that a web page or an editor put in, and returns what it stands for.
std::optional<std::string_view> take_stand_in(std::string_view& text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 13> stand_ins{
      {{"\xC2\xA0", " "},
       {"\xE2\x80\xAF", " "},
       {"\xE2\x80\x82", " "},
       {"\xE2\x80\x83", " "},
       {"\xE3\x80\x80", " "},
       {"\xE2\x80\x8B", ""},
       {"\xEF\xBB\xBF", ""},
       {"\xE2\x80\x9C", "\""},
       {"\xE2\x80\x9D", "\""},
       {"&nbsp;", " "},
       {"&lt;", "<"},
       {"&gt;", ">"},
       {"&quot;", "\""}}};
  for (const auto& [written, meant] : stand_ins) {
    if (take(text, written)) return meant;
  }
  return std::nullopt;
}

void append_plain(std::string& lines, char letter) {
  const bool ends_line = letter == '\n' || letter == '\r';
  const bool blank = letter == ' ' || letter == '\t';
  if (ends_line && lines.ends_with(' ')) lines.pop_back();
  if (ends_line || blank) {
    if (!lines.empty() && lines.back() != '\n' && lines.back() != ' ') lines += blank ? ' ' : '\n';
  } else if (static_cast<unsigned char>(letter) >= 0x20) {
    lines += letter;
  }
}

}  // namespace

std::string decoded(std::string_view bytes) {
  if (take(bytes, "\xFF\xFE") || zeros_at(bytes, 1)) return from_utf16(bytes, false);
  if (take(bytes, "\xFE\xFF") || zeros_at(bytes, 0)) return from_utf16(bytes, true);
  take(bytes, "\xEF\xBB\xBF");
  return std::string(bytes);
}

std::string plain_lines(std::string_view text) {
  std::string lines;
  lines.reserve(text.size() + 1);
  while (!text.empty()) {
    const char letter = text.front();
    const bool special = letter == '\x1b' || letter == '[' || letter == '^' || letter == '&' ||
                         static_cast<unsigned char>(letter) >= 0xC2;
    if (special && take_escape(text)) continue;
    if (const auto meant = special ? take_stand_in(text) : std::nullopt) {
      for (const char each : *meant) append_plain(lines, each);
      continue;
    }
    append_plain(lines, letter);
    text.remove_prefix(1);
  }
  append_plain(lines, '\n');
  return lines;
}

}  // namespace gpuvet::importer
