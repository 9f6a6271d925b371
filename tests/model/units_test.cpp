#include "model/values/units.hpp"

#include <gmock/gmock.h>

#include "model/values/usage_error.hpp"

namespace gpuvet {
namespace {

using testing::ElementsAre;

TEST(Sizes, AreReadAsPeopleTypeThem) {
  for (const char* text :
       {"1g", "1G", "1GB", "1GiB", "1gib", "1Gi", "1 GiB", "1024M", "1073741824"}) {
    EXPECT_EQ(parse_size(text), gib(1)) << text;
  }
  EXPECT_EQ(parse_size("1.5G"), mib(1536));
  EXPECT_EQ(parse_size("4096"), kib(4));
  EXPECT_EQ(parse_size("12B"), Bytes{12});
}

TEST(Sizes, ThatMakeNoSenseAreRefused) {
  for (const char* text :
       {"", "G", "0", "-1M", "1X", "1.2.3M", "1e3", "1Gbps", "0.0001", "9999999T"}) {
    EXPECT_THROW(parse_size(text), UsageError) << text;
  }
  for (const char* text : {"1G:1M", "1M:", "1M:2M:4M", "1M,,2M"}) {
    EXPECT_THROW(parse_sizes(text), UsageError) << text;
  }
}

TEST(Sizes, InARangeDoubleAndKeepBothEnds) {
  EXPECT_THAT(parse_sizes("1M:5M"), ElementsAre(mib(1), mib(2), mib(4), mib(5)));
  EXPECT_THAT(parse_sizes("2M,1k,1M:2M"), ElementsAre(kib(1), mib(1), mib(2)));
  EXPECT_EQ(parse_sizes("1M:1G").size(), 11U);
}

TEST(Sizes, ArePrintedInBinaryUnits) {
  EXPECT_EQ(to_string(Bytes{1000}), "1000 B");
  EXPECT_EQ(to_string(mib(128)), "128 MiB");
  EXPECT_EQ(to_string(mib(1536)), "1.5 GiB");
}

TEST(Rates, CountDecimalGigabytes) { EXPECT_DOUBLE_EQ((gib(1) / Seconds{1}).gbps, 1.073741824); }

TEST(Durations, TakeAUnitOrMeanSeconds) {
  EXPECT_EQ(parse_duration("30"), Seconds{30});
  EXPECT_EQ(parse_duration("2m"), Seconds{120});
  EXPECT_EQ(parse_duration("500ms"), Seconds{0.5});
  EXPECT_EQ(parse_duration("3d"), std::chrono::hours(72));
  for (const char* text : {"", "0s", "-1s", "soon", "3w", "99999h"}) {
    EXPECT_THROW(parse_duration(text), UsageError) << text;
  }
}

}  // namespace
}  // namespace gpuvet
