#include "judge/blame.hpp"
#include "judge/rules.hpp"

namespace gpuvet::judge {

// A table of NVLink against PCIe shows the host links only in its PCIe column, and a good direct
// rate says nothing of them. So that column counts when it is far too slow. `find_slow_staging`
// then gives the finding.
void count_slow_serial_copies(Inquiry& inquiry) {
  if (!inquiry.imported()) return;
  std::set<int> timed_hosts;
  std::map<Pair, Measurement*> largest;
  for (Measurement& figure : inquiry.figures()) {
    if (scope_of(figure.metric) == Scope::host)
      timed_hosts.insert(figure.gpus.begin(), figure.gpus.end());
    if (figure.metric != Metric::staged_serial || figure.verified || !is_pair(figure.gpus))
      continue;
    Measurement*& kept = largest[pair_of(figure.gpus)];
    if (kept == nullptr || figure.bytes > kept->bytes) kept = &figure;
  }
  for (const auto& [pair, figure] : largest) {
    const expect::Grade grade = expect::grade(inquiry.rate_model(), *figure);
    if (figure->status != Status::info || !grade.expectation || grade.too_small ||
        grade.status != Status::fail ||
        (timed_hosts.contains(pair.first) && timed_hosts.contains(pair.second)))
      continue;
    figure->status = Status::warn;
    inquiry.count({figure, *grade.expectation, grade.excuse});
  }
}

}  // namespace gpuvet::judge
