#include "import/ledger.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "import/text/clean_up.hpp"
#include "import/text/trouble.hpp"
#include "import/text/words.hpp"
#include "model/values/names.hpp"

namespace gpuvet::importer {

std::string Account::summary() const {
  std::vector<std::string> parts = documents;
  for (const auto& [format, lines] : read)
    parts.push_back(fmt::format("{} as {}", counted(lines, "line"), format));
  const std::string rest =
      unread == 0 ? "" : fmt::format(", and left {} unread", counted(unread, "line"));
  return fmt::format("gpuvet read {}{}.",
                     parts.empty() ? "no line" : fmt::format("{}", fmt::join(parts, ", ")), rest);
}

void Account::add_document(const std::string& kind) {
  if (!has(documents, kind)) documents.push_back(kind);
}

void Account::add(std::string_view format, std::size_t lines) {
  const auto known =
      std::ranges::find_if(read, [&](const auto& each) { return each.first == format; });
  (known == read.end() ? read.emplace_back(format, 0) : *known).second += lines;
}

Ledger::Ledger(std::string_view plain, std::string_view bare, Account& account)
    : plain_(plain), bare_(bare), account_(account), claimed_(bare.size()) {}

void Ledger::claim(std::string_view part) {
  if (std::less{}(part.data(), bare_.data()) ||
      !std::less{}(part.data(), bare_.data() + bare_.size()))
    return;
  const std::string_view before =
      bare_.substr(0, static_cast<std::size_t>(part.data() - bare_.data()));
  const std::size_t start = before.rfind('\n') + 1;
  if (!claimed_[start]) account_.add(format_, 1);
  claimed_[start] = true;
}

void Ledger::offer_rest(const std::function<bool(std::string_view line)>& read) {
  std::size_t start = 0;
  for (std::string_view rest = plain_; !rest.empty();) {
    const std::string_view line = take_line(rest);
    const std::size_t length = without_prefixes(line).size();
    if (length == 0) continue;
    if (!claimed_[start] && read(line)) claim(bare_.substr(start));
    start += length + 1;
  }
}

Troubles Ledger::close() {
  constexpr std::size_t most_shown = 5;
  const bool whole_system =
      contains(plain_, "NVIDIA bug report") || contains(plain_, "] Linux version ");
  Troubles troubles;
  offer_rest([&](std::string_view whole) {
    const std::string_view line = without_stamps(whole);
    if (!made_of(line, "+-=_|*: ")) ++account_.unread;
    if (!looks_like_trouble(line)) return false;
    // A system's log is full of errors that have nothing to do with GPUs.
    const bool ours = speaks_of_gpus(line);
    if (!ours && (whole_system || is_kernel_line(whole))) return false;
    ++troubles.count;
    troubles.about_gpus = troubles.about_gpus || ours;
    const std::string shown = printable(line.substr(0, 200));
    if (troubles.first.size() < most_shown && !has(troubles.first, shown))
      troubles.first.push_back(shown);
    return false;
  });
  return troubles;
}

}  // namespace gpuvet::importer
