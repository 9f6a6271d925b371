#pragma once

// Finds errors in lines of text, whether they were pasted or come from a running program.

#include <map>

#include "logs/known_errors.hpp"

namespace gpuvet::logs {

/// Gathers the lines of a log into events.
class Reader {
 public:
  /// Takes time in line with the length of the line. A bare number or an everyday phrase is no
  /// error. `stamp` is what stood in front of the line, and `age` is known for this machine's log.
  /// Returns whether the line reports an error that gpuvet knows.
  bool read(std::string_view line, std::string_view stamp = {}, std::optional<Seconds> age = {});

  /// In the order in which they first appear.
  const std::vector<LogEvent>& events() const { return events_; }

 private:
  std::vector<LogEvent> events_;
  std::map<std::string, std::size_t> places_;
  std::string announced_gpu_;
};

struct LoggedError {
  const KnownError* known = nullptr;
  LogSource source = LogSource::library;
  int number = 0;
  std::string address;
};
/// The most telling error in some text that is known to be about one.
std::optional<LoggedError> read_error(std::string_view text);

/// The same as an event, even when gpuvet does not know the error.
LogEvent event_in(std::string_view message);

const KnownError& meaning_of(const LogEvent& event);

}  // namespace gpuvet::logs
