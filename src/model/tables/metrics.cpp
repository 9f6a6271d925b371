#include "model/tables/metrics.hpp"

#include <map>
#include <mutex>

namespace gpuvet {
namespace {

/// A report can name a metric before the figure that describes it, so `described` is then null.
const MetricRow& later_row(Metric metric, const std::pair<Check, std::string_view>* described) {
  static std::mutex mutex;
  static std::map<Metric, MetricRow> rows;
  const std::scoped_lock lock(mutex);
  const std::string_view name = name_of(metric);
  const MetricRow bare{metric, name, name, name, Check::driver, Scope::group, Judging::none, ""};
  MetricRow& row = rows.try_emplace(metric, bare).first->second;
  if (described != nullptr && row.unit.empty()) std::tie(row.check, row.unit) = *described;
  return row;
}

}  // namespace

void describe_later_metric(Metric metric, Check check, std::string_view unit) {
  const std::pair described(check, later_name(intern_later_name(unit)));
  later_row(metric, &described);
}

const MetricRow& row_of_later_metric(Metric metric) { return later_row(metric, nullptr); }

}  // namespace gpuvet
