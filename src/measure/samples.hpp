#pragma once

#include "model/observations.hpp"

namespace gpuvet::measure {

/// Repeated readings of one figure.
class Samples {
 public:
  void add(double value);
  /// Whether more would add little: the readings agree, or enough have been taken, or `spent` is
  /// all the time that one figure deserves.
  bool enough(Seconds spent) const;
  /// Sets the value, spread, extremes and count.
  void summarise(Measurement& measurement) const;

 private:
  double spread() const;

  std::vector<double> sorted_;
};

}  // namespace gpuvet::measure
