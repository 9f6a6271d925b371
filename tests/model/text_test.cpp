#include "model/values/text.hpp"

#include <gtest/gtest.h>

#include <random>

namespace gpuvet {
namespace {

TEST(Printable, KeepsTextAndDisarmsEverythingElse) {
  EXPECT_EQ(printable("H100 \"SXM\" é 图 🚀"), "H100 \"SXM\" é 图 🚀");
  EXPECT_EQ(printable("a\x1b[2J\n"), "a\\x1b[2J\\x0a");
  EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");                    // a one-character escape
  EXPECT_EQ(printable("\xe2\x80\xa8"), "\\xe2\\x80\\xa8");           // a line separator
  EXPECT_EQ(printable("\xe0\x80\x9b\xff"), "\\xe0\\x80\\x9b\\xff");  // overlong, then stray
  EXPECT_EQ(printable("\xe5\x9b"), "\\xe5\\x9b");                    // cut off
}

TEST(CompactLists, RoundTrip) {
  EXPECT_EQ(compact_list({6, 0, 1, 2, 3, 8, 9, 3}), "0-3,6,8,9");
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::vector<int> numbers;
    for (int number = 0; number < 20; ++number) {
      if (random() % 3 != 0) numbers.push_back(number);
    }
    EXPECT_EQ(parse_compact_list(compact_list(numbers)), numbers);
  }
  for (const char* text : {"", "a", "3-1", "1-2-3", "-1", "0-99999999"}) {
    EXPECT_TRUE(parse_compact_list(text).empty()) << text;
  }
}

}  // namespace
}  // namespace gpuvet
