#include "judge/errors.hpp"

#include <bitset>

#include "judge/errors/known.hpp"

namespace gpuvet::judge {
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
};

/// Every spelling, arranged so that one pass over a line finds any of them.
class Spellings {
 public:
  Spellings() {
    for (const auto table : {cuda_errors(), library_messages()}) {
      for (const KnownError& known : table) {
        for (const std::string_view text : split(known.spellings, '|')) {
          const bool everyday = text.starts_with('?');
          sorted_.push_back({lower_case(text.substr(everyday ? 1 : 0)), &known, everyday});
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
      if (text.starts_with(next->text) && word_ends(text, next->text.size())) return &*next;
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
  const bool fatal =
      contains(line, "fatal") && !contains(line, "non-fatal") && !contains(line, "nonfatal");
  return LoggedError{of_switch ? &switch_error(fatal) : find_xid(*number), std::string(address),
                     fmt::format("{} {}", of_switch ? "SXid" : "Xid", *number)};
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

/// `asked` says that the text is known to be about an error. Of several errors, a kernel line comes
/// first, then a name or message, then a code, and last an everyday phrase.
std::optional<LoggedError> scan(std::string_view original, bool asked) {
  static const Spellings spellings;
  const std::string lower = lower_case(original);
  const std::string_view line = lower;
  const auto mentions = [&](auto words) {
    return asked || std::any_of(words.begin(), words.end(),
                                [&](std::string_view word) { return contains(line, word); });
  };
  const bool of_cuda = mentions(names("cuda", "cuinit", "gpuassert", "nvml", "nvshmem"));
  const bool of_gpus =
      contains(line, "xid") && mentions(names("nvrm", "gpu", "nvidia", "nvswitch"));

  std::array<const KnownError*, 3> ranked{};
  const auto keep = [&](std::size_t rank, const KnownError* known) {
    if (ranked.at(rank) == nullptr) ranked.at(rank) = known;
  };
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (!in_word(line[at]) || (at > 0 && in_word(line[at - 1]))) continue;
    const std::string_view rest = line.substr(at);
    if (auto xid = read_xid(line, rest, of_gpus)) return xid;
    const Spelling* spelling = spellings.at_start_of(rest);
    if (spelling != nullptr && (of_cuda || !spelling->everyday))
      keep(spelling->everyday ? 2 : 0, spelling->known);
    if (of_cuda) keep(1, read_code(rest, asked));
  }
  for (const KnownError* known : ranked) {
    if (known != nullptr) return LoggedError{known};
  }
  return std::nullopt;
}

/// "CUDA_ERROR_ILLEGAL_ADDRESS", or the runtime's name where the driver has none.
std::string_view name_of_error(const KnownError& known) {
  const auto spellings = split(known.spellings, '|');
  return spellings.size() > 1 && spellings[1].starts_with("CUDA_") ? spellings[1] : spellings[0];
}

std::string state_mishap(const Failure& failure) {
  const std::string call = failure.call.empty() ? "a call" : failure.call;
  switch (failure.kind) {
    case FailureKind::no_library:
      return "the CUDA driver's library could not be loaded";
    case FailureKind::error: {
      const KnownError* known = find_cuda_error(failure.code);
      return fmt::format("{} returned {}{}", call, failure.code,
                         known != nullptr ? fmt::format(" ({})", name_of_error(*known)) : "");
    }
    case FailureKind::hang:
      return "the work did not finish by its deadline";
    case FailureKind::crash:
      return failure.code == 0 ? "the process exited"
                               : fmt::format("the process died of signal {}", failure.code);
    default:
      return "the work stopped";
  }
}

}  // namespace

bool is_known_error_line(std::string_view line) { return scan(line, false).has_value(); }

std::optional<LoggedError> read_error(std::string_view text) {
  if (auto telling = scan(text, false)) return telling;
  return scan(text, true);
}

std::optional<Finding> explain_error(std::string_view code_name_or_message) {
  const std::string_view text = trim(code_name_or_message);
  const auto number = parse_number<int>(text);
  const auto error =
      number ? LoggedError{find_cuda_error(*number)} : read_error(text).value_or(LoggedError{});
  if (error.known == nullptr) return std::nullopt;
  const KnownError& known = *error.known;

  std::string evidence = fmt::format("The message is {}.", quote(text));
  if (!error.label.empty()) evidence = fmt::format("The kernel driver logged {}.", error.label);
  if (known.number != 0) {
    const std::string_view runtime = split(known.spellings, '|').front();
    const std::string_view driver = name_of_error(known);
    evidence =
        fmt::format("CUDA error {} is {}{}.", known.number, runtime,
                    driver == runtime ? "" : fmt::format(", or {} in the driver API", driver));
  }
  if (known.sticky) evidence += " It is sticky: the process has to be restarted.";
  return with_causes(
      {.code = std::string(name_of(known.code)), .severity = known.severity, .evidence = evidence},
      {cause_of(known, Confidence::likely)});
}

Cause cause_of(const KnownError& known, Confidence confidence) {
  return {std::string(known.cause), std::string(known.fix), confidence};
}

std::string state_failure(const Failure& failure) {
  const auto& gpus = failure.gpus;
  std::string text =
      failure.step.empty() ? "At start-up" : fmt::format("In the step '{}'", failure.step);
  if (!failure.pes.empty()) {
    text += fmt::format(" on PE {}", compact_list(failure.pes));
  } else if (is_pair(gpus) && !failure.unreproduced) {
    text += fmt::format(" from GPU {} to GPU {}", gpus[0], gpus[1]);
  } else if (!gpus.empty()) {
    text += " on " + name_gpus(gpus);
  }
  text += ", " + state_mishap(failure);
  if (!failure.where.empty()) text += " at " + failure.where;
  // The driver's own message only spells the code out again.
  const bool repeats =
      failure.message.starts_with("CUDA_ERROR_") && find_cuda_error(failure.code) != nullptr;
  if (!failure.message.empty() && !repeats) text += ": " + quote(failure.message);
  text += ".";
  if (failure.unreproduced)
    text += " These GPUs were working at once, and none failed again alone.";
  return text;
}

}  // namespace gpuvet::judge
