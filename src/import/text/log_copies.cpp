#include "import/text/log_copies.hpp"

#include "import/text/clean_up.hpp"
#include "import/text/words.hpp"

namespace gpuvet::importer {
namespace {

/// The kernel's own stamp and all after it, which are the same wherever a log keeps them.
std::string_view kernel_record_in(std::string_view line) {
  const std::size_t open = line.find('[');
  if (open == std::string_view::npos) return {};
  const std::string_view record = line.substr(open);
  return made_of(time_of(record), "0123456789.") ? record : "";
}

std::pair<std::string_view, std::string_view> clock_and_message(std::string_view line) {
  const std::string_view time = time_of(line);
  return {time.substr(time.rfind(' ') + 1), without_stamps(line)};
}

}  // namespace

bool LogCopies::repeats(std::string_view line) {
  if (surplus_.empty()) return false;
  const std::string_view record = kernel_record_in(line);
  if (records_.contains(record)) return true;
  const auto found = surplus_.find(clock_and_message(line));
  const int step = record.empty() ? -1 : 1;
  if (found == surplus_.end() || found->second * step >= 0) return false;
  found->second += step;
  return true;
}

void LogCopies::add(std::string_view line) {
  if (!is_kernel_line(line)) return;
  const std::string_view record = kernel_record_in(line);
  if (!record.empty()) records_.insert(record);
  surplus_[clock_and_message(line)] += record.empty() ? -1 : 1;
}

}  // namespace gpuvet::importer
