#include "measure/samples.hpp"

#include <cmath>

#include "model/values/statistics.hpp"

namespace gpuvet::measure {

void Samples::add(double value) {
  sorted_.insert(std::upper_bound(sorted_.begin(), sorted_.end(), value), value);
}

double Samples::spread() const {
  const double median = quantile(sorted_, 0.5);
  return median > 0 ? (quantile(sorted_, 0.75) - quantile(sorted_, 0.25)) / median : 0;
}

bool Samples::enough(Seconds spent) const {
  constexpr std::size_t fewest = 3;
  constexpr std::size_t most = 9;
  constexpr double steady = 0.01;
  constexpr Seconds budget{0.06};
  if (sorted_.size() < fewest) return false;
  return spread() <= steady || sorted_.size() >= most || spent >= budget;
}

void Samples::summarise(Measurement& measurement) const {
  measurement.value = quantile(sorted_, 0.5);
  measurement.spread = spread();
  measurement.low = sorted_.front();
  measurement.high = sorted_.back();
  measurement.samples = static_cast<int>(sorted_.size());
}

}  // namespace gpuvet::measure
