// Any text, for the lines in it that report a known error.

#include <fmt/format.h>

#include "import/formats.hpp"
#include "import/formats/nccl/watchdog.hpp"
#include "import/text/clean_up.hpp"
#include "import/text/log_copies.hpp"
#include "import/text/words.hpp"
#include "logs/reader.hpp"

namespace gpuvet::importer {

void read_error_log(Ledger& ledger, Pieces& pieces) {
  constexpr std::size_t most_errors = 5000;
  logs::Reader reader;
  WatchdogLog watchdog;
  LogCopies copies;
  ledger.offer_rest([&](std::string_view whole) {
    if (reader.events().size() > most_errors) return false;
    watchdog.read(whole);
    if (copies.repeats(whole)) return true;
    if (!reader.read(without_stamps(whole), time_of(whole))) return false;
    copies.add(whole);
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
