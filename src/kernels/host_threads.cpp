#include "kernels/host_threads.hpp"

#include <sched.h>

#include <algorithm>
#include <system_error>
#include <thread>
#include <vector>

namespace gpuvet::kernels {
namespace {

std::size_t threads_for(std::size_t words) {
  constexpr std::size_t most = 12;
  cpu_set_t allowed;
  if (words < 2 * words_per_thread || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 1;
  return std::min({words / words_per_thread, static_cast<std::size_t>(CPU_COUNT(&allowed)), most});
}

}  // namespace

void share_out(std::size_t words, const std::function<void(std::size_t, std::size_t)>& work) {
  const std::size_t count = threads_for(words);
  std::vector<std::jthread> threads;
  for (std::size_t i = 1; i < count; ++i) {
    const std::size_t begin = words * i / count;
    const std::size_t end = words * (i + 1) / count;
    try {
      threads.emplace_back(work, begin, end);
    } catch (const std::system_error&) {
      work(begin, end);  // a container's limit on threads costs time, not the check
    }
  }
  work(0, words / count);
}

}  // namespace gpuvet::kernels
