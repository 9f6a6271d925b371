// The lines are from NVSHMEM 3.4.5's perftest on an H200, cut to two sizes.

#include <gmock/gmock.h>

#include "import/fixtures.hpp"

namespace gpuvet::import_tests {
namespace {

TEST(NvshmemPerftest, GivesTheLatencyAtTheSmallestSizeForEachScopeInBothForms) {
  const std::string tables = R"(#shmem_put_latency
size(B)     scope     latency (us)    
4           Thread    1.398400        
8           Thread    1.296000        
#shmem_get_latency
size(B)     scope     latency (us)    
4           Warp      1.456000        
8           Warp      1.392000        
Note: This test measures full round-trip latency
#shmem_put_ping_lat
size(B)     scope     latency (us)    
4           None      4280.928223     
)";
  const std::string for_machines = R"(shmem_put_latency
&&&& PERF shmem_put_latency___Thread___size__4___latency 1.398400 -us
&&&& PERF shmem_put_latency___Thread___size__8___latency 1.296000 -us
shmem_get_latency
&&&& PERF shmem_get_latency___Warp___size__4___latency 1.456000 -us
&&&& PERF shmem_get_latency___Warp___size__8___latency 1.392000 -us
shmem_put_ping_lat
&&&& PERF shmem_put_ping_lat___None___size__4___latency 4280.928223 -us
)";
  using Found = std::tuple<Metric, std::optional<ThreadGroup>, double>;
  for (const std::string& text : {tables, for_machines}) {
    const Evidence evidence = evidence_of({text});
    std::vector<Found> found;
    found.reserve(evidence.seen.measurements.size());
    for (const Measurement& each : evidence.seen.measurements)
      found.emplace_back(each.metric, each.scope, each.value);
    EXPECT_THAT(found, testing::ElementsAre(Found{Metric::put_latency, ThreadGroup::thread, 1.3984},
                                            Found{Metric::get_latency, ThreadGroup::warp, 1.456},
                                            Found{Metric::signal_latency, {}, 4280.928223}));
  }
}

TEST(NvshmemPerftest, AnotherProgramsTableIsNoPartOfThePutRate) {
  const Evidence evidence =
      evidence_of({"#shmem_put_bw_uni\nsize(B) scope BW (GB/sec)\n4194304 None 300.000000\n"
                   "#shmem_g_bw\nsize(B) scope BW (GB/sec)\n4194304 None 6.000000\n"});
  EXPECT_EQ(evidence.seen.measurements.at(0).value, 300);
}

}  // namespace
}  // namespace gpuvet::import_tests
