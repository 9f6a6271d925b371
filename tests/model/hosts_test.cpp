#include "model/values/hosts.hpp"

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "model/values/usage_error.hpp"

namespace gpuvet {
namespace {

TEST(Hosts, AreListedAsSlurmListsThem) {
  EXPECT_EQ(compact_hosts({"node18", "node03", "login", "node17", "node19", "node17"}),
            "login,node[03,17-19]");
  EXPECT_EQ(compact_hosts({"n9", "n10", "n011"}), "n[9-10,011]");
  EXPECT_THAT(expand_hosts("r[1-2]g[08-09] x"),
              testing::ElementsAre("r1g08", "r1g09", "r2g08", "r2g09", "x"));
}

TEST(Hosts, AnyListReadsBackAsItsHosts) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::set<std::string> hosts;
    for (int count = 0; count < 40; ++count) {
      std::string host = "n";
      for (auto length = random() % 4; length > 0; --length) host += "0019-"[random() % 5];
      hosts.insert(host);
    }
    EXPECT_THAT(expand_hosts(compact_hosts({hosts.begin(), hosts.end()})),
                testing::UnorderedElementsAreArray(hosts));
  }
}

TEST(Hosts, AWrongOrEndlessListIsRefused) {
  for (const char* list :
       {"n[1", "n[]", "n[2-1]", "n]", "n;rm", "n[1-2000000]", "a[1-2000]b[1-2000]"})
    EXPECT_THROW(expand_hosts(list), UsageError) << list;
}

}  // namespace
}  // namespace gpuvet
