#include "import/text/clean_up.hpp"
#include "import/text/words.hpp"
#include "model/values/names.hpp"

namespace gpuvet::importer {
namespace {

/// No prefix is longer, so a long line costs no more than a short one.
constexpr std::size_t longest_prefix = 160;
constexpr int most_prefixes = 16;

bool has_digit(std::string_view text) { return std::any_of(text.begin(), text.end(), is_digit); }

/// "2026-01-31", "12:00:00.5", "2026-01-31T12:00:00Z", or seconds since 1970.
bool is_time(std::string_view word) {
  if (word.size() < 8 || !is_digit(word[0]) || !made_of(word, "0123456789-/:.,TZ+")) return false;
  const bool date = word[4] == word[7] && (word[4] == '-' || word[4] == '/');
  const bool clock = word[2] == word[5] && (word[2] == ':' || word[2] == '/');
  const bool seconds = word.find('.') == 10 && made_of(word.substr(0, 10), "0123456789");
  return date || clock || seconds;
}

/// A time, and what loggers write after one.
bool take_time(std::string_view& line) {
  constexpr auto months =
      names("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec");
  constexpr auto fillers = names("-", "|", "INFO", "INFO:", "[INFO]", "DEBUG", "stdout", "stderr",
                                 "F", "UTC", "AM", "PM");
  std::string_view rest = line;
  std::string_view word = take_word(rest);
  // journalctl names the month in the user's language.
  const bool month = has(months, word) || (word.size() <= 8 &&
                                           (contains(line.substr(0, longest_prefix), " kernel: ") ||
                                            word.ends_with("月") || word.ends_with("월")) &&
                                           !is_time(word) && !word.starts_with('['));
  if (month && parse_index(take_word(rest))) word = take_word(rest);
  if (!is_time(word)) return false;
  do {
    line = rest;
    word = take_word(rest);
    // A bar that another closes is a table's.
  } while (has(fillers, word) && !(word == "|" && rest.ends_with('|')));
  // The system log goes on with "host program[pid]:".
  rest = line;
  const std::string_view host = take_word(rest);
  const std::string_view program = take_word(rest);
  if (!is_time(host) && (program == "kernel:" || program.ends_with("]:"))) line = rest;
  return true;
}

/// "[1,0]<stdout>:", "[rank3]:", "[ 12.345]", "[pod/a/b]", "(Worker pid=7)".
bool take_bracketed(std::string_view& line) {
  const bool round = line.starts_with('(');
  if (!round && !line.starts_with('[')) return false;
  const std::size_t close = line.substr(0, longest_prefix).find(round ? ')' : ']');
  if (close == std::string_view::npos) return false;
  const std::string_view inside = line.substr(1, close - 1);
  std::string_view rest = line.substr(close + 1);
  const bool stamp = round ? contains(inside, "pid=") : has_digit(inside) || contains(inside, "/");
  const bool content = contains(inside, "\"") || contains(inside, "P2P") ||
                       contains(inside, "rror") || contains(inside, "ERROR") ||
                       rest.starts_with(',');
  if (!stamp || content) return false;
  if (!take(rest, "<stdout>")) take(rest, "<stderr>");
  take(rest, ":");
  line = rest;
  return true;
}

/// "kern :err :", from dmesg --decode.
bool take_facility(std::string_view& line) {
  const std::size_t end = line.substr(0, 16).find(": ");
  if (!line.starts_with("kern :") || end == std::string_view::npos) return false;
  line.remove_prefix(end + 1);
  return true;
}

bool take_stamp(std::string_view& line) {
  if (take_facility(line)) return true;
  if (take(line, "```") || take(line, ">") || take(line, "#") || take_bracketed(line) ||
      take_time(line))
    return true;
  std::string_view rest = line;
  const std::string_view word = take_word(rest);
  const bool rank = word.ends_with(':') && made_of(word.substr(0, word.size() - 1), "0123456789");
  if (rank) line = rest;
  return rank;
}

/// "node-1:" from pdsh, or "job-1 |" from a container runner. The tools' own labels are
/// capitalised.
bool take_label(std::string_view& line) {
  std::string_view rest = line;
  const std::string_view word = take_word(rest);
  if (word.empty() || word.starts_with('|') || contains(word, "\"")) return false;
  const bool host = word.ends_with(':') && ((word[0] >= 'a' && word[0] <= 'z') || has_digit(word));
  if (!host && !take(rest, "|")) return false;
  line = rest;
  return true;
}

std::string_view stripped(std::string_view line, bool labels) {
  for (int count = 0; count < most_prefixes; ++count) {
    if (!take_stamp(line) && !(labels && take_label(line))) break;
    line = trim(line);
  }
  if (line.ends_with("```")) line.remove_suffix(3);
  return trim(line);
}

}  // namespace

std::string_view without_stamps(std::string_view line) { return stripped(line, false); }

std::string_view without_prefixes(std::string_view line) { return stripped(line, true); }

namespace {

std::string_view stamps_of(std::string_view line) {
  return line.substr(0, static_cast<std::size_t>(without_stamps(line).data() - line.data()));
}

}  // namespace

std::string_view time_of(std::string_view line) {
  const std::string_view stamps = stamps_of(line);
  const std::size_t bracket = stamps.find('[');
  std::string_view rest = stamps.substr(0, bracket);
  std::size_t end = 0;
  while (!rest.empty()) {
    const std::string_view word = take_word(rest);
    if (is_time(word)) end = static_cast<std::size_t>(word.end() - stamps.begin());
  }
  std::string_view time = stamps.substr(0, end);
  take_facility(time);
  if (!time.empty() || bracket == std::string_view::npos) return trim(time);
  rest = stamps.substr(bracket + 1);
  time = trim(take_until(rest, "]"));
  const bool uptime = made_of(time, "0123456789.") && contains(time, ".");
  return uptime || (std::ranges::count(time, ':') == 2 && !contains(time, ".cpp")) ? time : "";
}

bool is_kernel_line(std::string_view line) {
  const std::string_view stamps = stamps_of(line);
  return contains(stamps, "kern") || (line.starts_with('[') && !time_of(line).empty() &&
                                      !contains(time_of(line), "-") && !contains(line, "[tid "));
}

std::string bare_lines(std::string_view lines) {
  std::string bare;
  bare.reserve(lines.size());
  while (!lines.empty()) {
    const std::string_view line = without_prefixes(take_line(lines));
    if (!line.empty()) bare.append(line).push_back('\n');
  }
  return bare;
}

}  // namespace gpuvet::importer
