#pragma once

// Which lines of a text were read, and as what.

#include <functional>
#include <string>
#include <vector>

namespace gpuvet::importer {

/// What became of the lines of all sources.
struct Account {
  std::vector<std::pair<std::string, std::size_t>> read;  ///< lines, by format
  std::vector<std::string> documents;
  std::size_t unread = 0;

  void add_document(const std::string& kind);
  void add(std::string_view format, std::size_t lines);
  /// One sentence.
  std::string summary() const;
};

/// Unread lines that look like trouble.
struct Troubles {
  std::size_t count = 0;
  std::vector<std::string> first;  ///< a few different ones
  bool about_gpus = false;
};

class Ledger {
 public:
  /// `bare` has a line for each of `plain` that is more than prefixes. Both outlive the ledger.
  Ledger(std::string_view plain, std::string_view bare, Account& account);

  /// Names the format of the lines that are claimed from now on.
  void start(std::string_view format) { format_ = format; }
  /// `part` is a view into a bare line. Anything else is ignored.
  void claim(std::string_view part);

  /// Offers each line that is not yet claimed, with its prefixes. It is claimed if `read` says so.
  void offer_rest(const std::function<bool(std::string_view line)>& read);
  /// Counts what is still unread.
  Troubles close();

 private:
  std::string_view plain_;
  std::string_view bare_;
  Account& account_;
  std::string_view format_;
  std::vector<bool> claimed_;  ///< by the offset at which a bare line starts
};

}  // namespace gpuvet::importer
