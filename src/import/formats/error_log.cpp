// Any text, for the lines in it that report a known error.

#include <fmt/format.h>

#include <unordered_set>

#include "import/formats.hpp"
#include "import/formats/nccl/watchdog.hpp"
#include "import/text/clean_up.hpp"
#include "import/text/words.hpp"
#include "logs/reader.hpp"

namespace gpuvet::importer {

namespace {

/// The kernel's own stamp and all after it, which are the same in every copy of its line.
std::string_view kernel_record_in(std::string_view whole) {
  const std::size_t open = whole.find('[');
  if (open == std::string_view::npos) return {};
  const std::string_view record = whole.substr(open);
  return made_of(time_of(record), "0123456789.") ? record : "";
}

}  // namespace

void read_error_log(Ledger& ledger, Pieces& pieces) {
  constexpr std::size_t most_errors = 5000;
  logs::Reader reader;
  WatchdogLog watchdog;
  // A bug report holds the kernel's log several times, from dmesg and from the system's journals.
  std::unordered_set<std::string_view> records;
  ledger.offer_rest([&](std::string_view whole) {
    if (reader.events().size() > most_errors) return false;
    watchdog.read(whole);
    const std::string_view record = kernel_record_in(whole);
    if (records.contains(record)) return true;
    if (!reader.read(without_stamps(whole), time_of(whole))) return false;
    if (!record.empty()) records.insert(record);
    return true;
  });
  Piece piece{"the log"};
  piece.seen.log_events = reader.events();
  piece.seen.notes = watchdog.notes();
  if (piece.seen.log_events.size() > most_errors) {
    piece.seen.log_events.pop_back();
    piece.leave_unjudged(
        Check::driver,
        fmt::format("only the first {} different errors in the log were read", most_errors));
  }
  std::erase_if(piece.seen.log_events, [](const LogEvent& event) {
    return event.count == 1 && logs::meaning_of(event).only_when_repeated;
  });
  if (!piece.seen.log_events.empty()) pieces.add(std::move(piece));
}

bool read_lone_error(std::string_view lines, Pieces& pieces) {
  const std::string_view line = without_stamps(take_line(lines));
  if (!lines.empty() || !logs::read_error(line)) return false;
  Piece piece{"the log"};
  piece.seen.log_events.push_back(logs::event_in(line));
  pieces.add(std::move(piece));
  return true;
}

bool read_quiet_kernel_log(std::string_view lines, Pieces& pieces) {
  const auto appears = [&](std::string_view sign) { return contains(lines, sign); };
  if (std::ranges::none_of(
          names("NVRM: ", "] Linux version ", " kernel: ", "] [tid ", "kern :", "NCCL INFO "),
          appears))
    return false;
  Piece piece{"the log"};
  piece.seen.notes.emplace_back(
      "The log holds no GPU error that gpuvet knows. That does not show the GPUs to be "
      "sound; `gpuvet check` tries them.");
  pieces.add(std::move(piece));
  return true;
}

}  // namespace gpuvet::importer
