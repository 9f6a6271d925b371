// Any text, for the lines in it that report a known error.

#include <fmt/format.h>

#include <set>

#include "import/clean_up.hpp"
#include "import/formats.hpp"
#include "import/words.hpp"

namespace gpuvet::importer {
namespace {

/// The same for lines that report the same error again, from another process or at another time.
std::string error_identity(std::string_view line) {
  if (contains(line, "Xid (")) return std::string(take_until(line, ","));
  std::string identity;
  while (!line.empty()) {
    // Error codes have at most three digits.
    const std::size_t digits = std::min(line.find_first_not_of("0123456789"), line.size());
    if (digits <= 3) identity += line.substr(0, std::max<std::size_t>(digits, 1));
    line.remove_prefix(std::max<std::size_t>(digits, 1));
  }
  return identity;
}

}  // namespace

void read_error_log(std::string_view lines, const ErrorTest& is_known_error, Pieces& pieces) {
  constexpr std::size_t most_errors = 5000;
  Piece piece{"the log"};
  std::set<std::string> seen;
  while (!lines.empty()) {
    const std::string_view line = without_stamps(take_line(lines));
    if (!is_known_error(line) || !seen.insert(error_identity(line)).second) continue;
    if (seen.size() > most_errors) {
      piece.leave_unjudged(
          Check::driver,
          fmt::format("only the first {} different errors in the log were read", most_errors));
      break;
    }
    Failure& failure = piece.seen.failures.emplace_back();
    failure.kind = FailureKind::log;
    failure.message = line;
  }
  if (!seen.empty()) pieces.add(std::move(piece));
}

bool read_quiet_kernel_log(std::string_view lines, Pieces& pieces) {
  const auto appears = [&](std::string_view sign) { return contains(lines, sign); };
  if (std::ranges::none_of(names("NVRM: ", "] Linux version ", " kernel: "), appears)) return false;
  Piece piece{"the log"};
  piece.seen.notes.emplace_back(
      "The kernel log holds no GPU error that gpuvet knows. That does not show the GPUs to be "
      "sound; `gpuvet check` tries them.");
  pieces.add(std::move(piece));
  return true;
}

}  // namespace gpuvet::importer
