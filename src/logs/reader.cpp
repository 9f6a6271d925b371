#include "logs/reader.hpp"

#include <fmt/format.h>
#include <bitset>

#include "logs/kernel_lines.hpp"
#include "logs/tool_reports.hpp"
#include "model/values/text.hpp"

namespace gpuvet::logs {
namespace {

bool is_decimal(char letter) { return letter >= '0' && letter <= '9'; }
bool in_word(char letter) {
  return is_decimal(letter) || (letter >= 'a' && letter <= 'z') || letter == '_';
}
bool word_ends(std::string_view text, std::size_t at) {
  return at >= text.size() || !in_word(text[at]);
}

struct Spelling {
  std::string text;  ///< in lower case
  const KnownError* known = nullptr;
  bool everyday = false;
  char wildcard = 0;  ///< that followed `text`

  bool starts(std::string_view line) const {
    if (!line.starts_with(text)) return false;
    if (wildcard == 0) return word_ends(line, text.size());
    return wildcard == '*' ||
           (line.size() > text.size() && is_decimal(line[text.size()]) && line[text.size()] != '0');
  }
};

Spelling spelling_of(std::string_view text, const KnownError& known) {
  const bool everyday = text.starts_with('?');
  const bool open = text.ends_with('*') || text.ends_with('#');
  return {
      lower_case(text.substr(everyday ? 1 : 0, text.size() - (everyday ? 1 : 0) - (open ? 1 : 0))),
      &known, everyday, open ? text.back() : '\0'};
}

/// Every spelling, arranged so that one pass over a line finds any of them.
class Spellings {
 public:
  Spellings() {
    for (const auto table : {cuda_errors(), library_messages(), driver_messages(), nccl_messages(),
                             program_mistakes()}) {
      for (const KnownError& known : table) {
        for (const std::string_view text : split(known.spellings, '|')) {
          sorted_.push_back(spelling_of(text, known));
          openings_.set(hash_opening(sorted_.back().text));
        }
      }
    }
    std::sort(sorted_.begin(), sorted_.end(),
              [](const Spelling& one, const Spelling& other) { return one.text < other.text; });
  }

  /// The longest that `text` starts with, as whole words.
  const Spelling* at_start_of(std::string_view text) const {
    if (text.size() < opening || !openings_.test(hash_opening(text))) return nullptr;
    auto next = std::partition_point(sorted_.begin(), sorted_.end(),
                                     [&](const Spelling& each) { return each.text <= text; });
    // No spelling is the start of more than two others.
    for (int tries = 0; tries < 3 && next != sorted_.begin(); ++tries) {
      --next;
      if (next->starts(text)) return &*next;
    }
    return nullptr;
  }

 private:
  static constexpr std::size_t opening = 6;
  static constexpr std::size_t buckets = 1U << 15U;

  static std::size_t hash_opening(std::string_view text) {
    std::size_t hash = 0;
    for (const char letter : text.substr(0, opening))
      hash = hash * 37 + static_cast<unsigned char>(letter);
    return hash % buckets;
  }

  std::vector<Spelling> sorted_;
  std::bitset<buckets> openings_;
};

/// The decimal number that follows any punctuation at the start of `text`.
std::optional<int> number_after_punctuation(std::string_view text) {
  text = text.substr(0, 16);
  text.remove_prefix(std::min(text.find_first_not_of(" :=#(["), text.size()));
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const bool goes_on =
      digits + 1 < text.size() && text[digits] == '.' && is_decimal(text[digits + 1]);
  if (!word_ends(text, digits) || goes_on) return std::nullopt;
  return parse_number<int>(text.substr(0, digits));
}

/// Reads "xid (pci:0000:3b:00): 79, ..." or "xid 79" from the start of `rest`.
std::optional<LoggedError> read_xid(std::string_view line, std::string_view rest, bool vouched) {
  const bool of_switch = rest.starts_with("sxid");
  if (!of_switch && !rest.starts_with("xid")) return std::nullopt;
  rest = trim(rest.substr(of_switch ? 4 : 3, 64));
  std::string_view address;
  if (const std::size_t close = rest.find("):");
      rest.starts_with('(') && close != std::string_view::npos) {
    address = rest.substr(1, close - 1);
    address = address.substr(address.starts_with("pci:") ? 4 : 0, 10);
    rest.remove_prefix(close + 1);
  }
  if (rest.starts_with("error")) rest.remove_prefix(5);
  const auto number = number_after_punctuation(rest);
  // DHCP and databases have an xid too.
  if (!number || !(vouched || !address.empty())) return std::nullopt;
  return LoggedError{of_switch ? &switch_error(says_fatal(line)) : find_xid(*number, line),
                     of_switch ? LogSource::sxid : LogSource::xid, *number, std::string(address)};
}

/// Reads "error 802" or "returned 802" from the start of `rest`.
const KnownError* read_code(std::string_view rest, bool asked) {
  constexpr auto cues =
      names("error", "failure", "failed", "returned", "code", "status", "result", "cuda");
  // In a log, small numbers are more often exit statuses, and "cuda:100" is no error.
  constexpr int least_telling = 34;
  for (const std::string_view cue : cues) {
    if (rest.front() != cue.front() || !rest.starts_with(cue) || (cue == "cuda" && !asked))
      continue;
    const auto number = number_after_punctuation(rest.substr(cue.size()));
    if (number && (asked || *number >= least_telling)) return find_cuda_error(*number);
  }
  return nullptr;
}

std::string gpu_address_in(std::string_view line) {
  return lower_case(first_address(line).substr(0, device_address_length));
}

/// `asked` says that the text is known to be about an error. Of several errors, a kernel line comes
/// first, then a name or message, then a code, then an everyday phrase, and last a symptom.
std::optional<LoggedError> scan(std::string_view original, bool asked) {
  static const Spellings spellings;
  const std::string lower = lower_case(original);
  const std::string_view line = lower;
  if (auto of_linux = read_kernel_line(line)) return of_linux;
  if (const KnownError* of_nccl = find_nccl_error(line)) return LoggedError{of_nccl};
  const auto mentions = [&](auto words) {
    return asked || std::any_of(words.begin(), words.end(),
                                [&](std::string_view word) { return contains(line, word); });
  };
  // Nine equals signs open each line of compute-sanitizer.
  const bool of_cuda = mentions(names("cuda", "cuinit", "gpuassert", "nvml", "nvshmem")) ||
                       line.starts_with("========= ");
  const bool of_gpus =
      contains(line, "xid") && mentions(names("nvrm", "gpu", "nvidia", "nvswitch"));

  std::array<const KnownError*, 4> ranked{};
  const auto keep = [&](std::size_t rank, const KnownError* known) {
    if (ranked.at(rank) == nullptr) ranked.at(rank) = known;
  };
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (!in_word(line[at]) || (at > 0 && in_word(line[at - 1]))) continue;
    const std::string_view rest = line.substr(at);
    if (auto xid = read_xid(line, rest, of_gpus)) return xid;
    const Spelling* spelling = spellings.at_start_of(rest);
    if (spelling != nullptr && (of_cuda || !spelling->everyday))
      keep(spelling->known->is_symptom ? 3 : (spelling->everyday ? 2 : 0), spelling->known);
    if (of_cuda) keep(1, read_code(rest, asked));
  }
  for (const KnownError* known : ranked) {
    if (known == nullptr) continue;
    const bool names_gpu = contains(line, "nvrm: ") || contains(line, "device handle for") ||
                           contains(line, " at gpu ");
    return LoggedError{known, known->number != 0 ? LogSource::cuda : LogSource::library,
                       known->number, names_gpu ? gpu_address_in(line) : ""};
  }
  return std::nullopt;
}

/// The same for lines that report the same error again, from another process or at another time.
std::string error_identity(const LoggedError& error, std::string_view line) {
  if (error.source != LogSource::cuda && error.source != LogSource::library) {
    const std::string lower = lower_case(line);
    return fmt::format("{} {} {} {} {} {}", says_fatal(lower), lower.starts_with("nvidia "),
                       name_of(error.source), error.address, error.number, fmt::ptr(error.known));
  }
  std::string identity = error.address;
  while (!line.empty()) {
    // Error codes have at most three digits.
    const std::size_t digits = std::min(line.find_first_not_of("0123456789"), line.size());
    if (digits <= 3) identity += line.substr(0, std::max<std::size_t>(digits, 1));
    line.remove_prefix(std::max<std::size_t>(digits, 1));
  }
  return identity;
}

/// What follows `opening`, up to `closing`.
std::string_view between(std::string_view line, std::string_view opening, char closing) {
  const std::size_t start = line.find(opening);
  if (start == std::string_view::npos) return {};
  line.remove_prefix(start + opening.size());
  return line.substr(0, line.find(closing));
}

void note_once(std::vector<std::string>& list, std::string_view item) {
  constexpr std::size_t most = 4;
  if (!item.empty() && list.size() < most && !has(list, item)) list.emplace_back(item);
}

LogEvent event_of(const LoggedError& error, std::string_view line) {
  return {.source = error.source,
          .number = error.number,
          .code = error.known->code,
          .severity = error.known->severity,
          .address = error.address,
          .line = std::string(line)};
}

}  // namespace

std::optional<LoggedError> read_error(std::string_view text) {
  if (auto telling = scan(text, false)) return telling;
  return scan(text, true);
}

LogEvent event_in(std::string_view message) {
  return event_of(read_error(message).value_or(LoggedError{&unknown_error()}), message);
}

const KnownError& meaning_of(const LogEvent& event) {
  if (event.source == LogSource::tool) return meaning_of_tool_report(event.number);
  return *read_error(event.line).value_or(LoggedError{&unknown_error()}).known;
}

bool Reader::read(std::string_view line, std::string_view stamp, std::optional<Seconds> age) {
  // The driver's longer messages name the GPU in their first line, and go on with the same prefix.
  if (!contains(line, "NVRM: ")) announced_gpu_.clear();
  if (contains(line, "NVRM: The NVIDIA GPU ")) announced_gpu_ = gpu_address_in(line);
  std::optional<LoggedError> error = scan(line, false);
  if (!error) return false;
  if (error->address.empty()) error->address = announced_gpu_;
  announced_gpu_.clear();
  const auto [place, fresh] = places_.try_emplace(error_identity(*error, line), events_.size());
  if (fresh) events_.push_back(event_of(*error, line));
  LogEvent& event = events_[place->second];
  if (fresh) event.first = stamp;
  if (!fresh) ++event.count;
  event.last = stamp;
  if (!age) return true;
  constexpr std::chrono::minutes one_burst{10};
  if (event.age && *event.age - *age > one_burst) ++event.occasions;
  event.age = age;
  if (const auto name = between(line, "name=", ','); !name.starts_with('<'))
    note_once(event.programs, name);
  if (const auto sm = between(line, " on (", ')'); contains(sm, "SM ")) note_once(event.sms, sm);
  return true;
}

}  // namespace gpuvet::logs
