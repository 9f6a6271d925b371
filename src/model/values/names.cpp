#include "model/values/names.hpp"

#include <map>
#include <mutex>
#include <vector>

namespace gpuvet {
namespace {

/// Beyond every enumeration's own values.
constexpr int first_later_number = 1000;

/// It only grows, so a name stays where it is.
struct LaterNames {
  std::mutex mutex;
  std::map<std::string, int, std::less<>> numbers;
  std::vector<std::string_view> by_number;
};

LaterNames& later_names() {
  static LaterNames all;
  return all;
}

}  // namespace

int intern_later_name(std::string_view name) {
  LaterNames& all = later_names();
  const std::scoped_lock lock(all.mutex);
  const auto [entry, fresh] = all.numbers.emplace(name, first_later_number + all.by_number.size());
  if (fresh) all.by_number.emplace_back(entry->first);
  return entry->second;
}

std::string_view later_name(int number) {
  LaterNames& all = later_names();
  const std::scoped_lock lock(all.mutex);
  return all.by_number.at(static_cast<std::size_t>(number - first_later_number));
}

}  // namespace gpuvet
