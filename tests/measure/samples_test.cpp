#include "measure/samples.hpp"

#include <gtest/gtest.h>

namespace gpuvet::measure {
namespace {

Samples samples_of(std::initializer_list<double> values) {
  Samples samples;
  for (const double value : values) samples.add(value);
  return samples;
}

TEST(Samples, OneOutlierMovesNeitherMedianNorSpread) {
  Measurement measurement;
  samples_of({101, 5, 100, 99, 102}).summarise(measurement);
  EXPECT_DOUBLE_EQ(measurement.value, 100);
  EXPECT_DOUBLE_EQ(measurement.spread, 0.02);
  EXPECT_EQ(measurement.low, 5);
  EXPECT_EQ(measurement.high, 102);
  EXPECT_EQ(measurement.samples, 5);
}

TEST(Samples, StopWhenSteadyOrOutOfTimeButNeverBelowThree) {
  EXPECT_FALSE(samples_of({50, 50}).enough(Seconds{99}));
  EXPECT_TRUE(samples_of({50, 50.1, 49.9}).enough({}));
  EXPECT_FALSE(samples_of({50, 40, 45}).enough({}));
  EXPECT_TRUE(samples_of({50, 40, 45}).enough(Seconds{99}));
  EXPECT_TRUE(samples_of({1, 2, 3, 4, 5, 6, 7, 8, 9}).enough({}));
}

}  // namespace
}  // namespace gpuvet::measure
