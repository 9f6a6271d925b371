#include "import/formats/nccl/watchdog.hpp"

#include <fmt/format.h>

#include "import/text/words.hpp"

namespace gpuvet::importer {

void WatchdogLog::read(std::string_view line) {
  if (!contains(line, "WorkNCCL(") && !contains(line, "ast enqueued NCCL work: ")) return;
  const auto field = [&](std::string_view label) {
    const std::string_view rest = after(line, label);
    return rest.substr(0, std::min<std::size_t>(rest.find_first_of(",]) "), 40));
  };
  const auto rank = parse_number<std::uint16_t>(field("Rank "));
  if (!rank) return;
  if (const auto work = parse_number<std::int64_t>(field("ast enqueued NCCL work: ")))
    enqueued_.try_emplace(*rank, *work);
  if (contains(line, "WorkNCCL("))
    timed_out_.try_emplace(*rank, fmt::format("{} number {}", field("OpType="), field("SeqNum=")));
}

std::vector<std::string> WatchdogLog::notes() const {
  constexpr std::size_t most_notes = 4;
  std::map<std::string, std::vector<int>> waiting;
  for (const auto& [rank, collective] : timed_out_) waiting[collective].push_back(rank);
  std::vector<std::string> notes;
  for (const auto& [collective, ranks] : waiting) {
    if (notes.size() < most_notes)
      notes.push_back(fmt::format("The watchdog timed out in {} on rank{} {}.",
                                  printable(collective), ranks.size() > 1 ? "s" : "",
                                  compact_list(ranks)));
  }
  if (waiting.size() > 1)
    notes.emplace_back(
        "Ranks of one group that wait in different collectives have taken different paths through "
        "the program.");
  std::map<std::int64_t, std::vector<int>> by_work;
  for (const auto& [rank, work] : enqueued_) by_work[work].push_back(rank);
  if (by_work.size() > 1) {
    notes.push_back(fmt::format(
        "Look at rank {} first: it started only collective {}, and others reached {}.",
        by_work.begin()->second.front(), by_work.begin()->first, by_work.rbegin()->first));
  }
  return notes;
}

}  // namespace gpuvet::importer
