#include <gmock/gmock.h>

#include "import/fixtures.hpp"
#include "import/outline.hpp"

namespace gpuvet::import_tests {
namespace {

using testing::HasSubstr;

std::string pair_test(std::string_view version, std::string_view name, std::string_view rows) {
  return fmt::format(
      "nvbandwidth Version: {}\nRunning {}.\nmemcpy GPU(row) <-> GPU(column) bandwidth (GB/s)\n 0 "
      "1\n{}\n",
      version, name, rows);
}

TEST(Nvbandwidth, TextAndJsonGiveTheSameFiguresInGpuvetsConventions) {
  for (const char* name : {"nvbandwidth.txt", "nvbandwidth.json"}) {
    const Evidence evidence = evidence_of({fixture(name)});
    EXPECT_EQ(figures_of(evidence),
              (Lines{"host-to-gpu 0 55.1", "host-to-gpu 1 55.2", "peer 1>0 371", "peer 0>1 372",
                     "peer-duplex 0>1 732", "peer-duplex 1>0 734", "memory-copy 0 2960",
                     "memory-copy 1 2980", "host-duplex 0 94", "host-duplex 1 96"}))
        << name;
    EXPECT_EQ(evidence.machine.gpu(0).address, "0000:9b:00.0");
    EXPECT_EQ(evidence.machine.driver_version, "570.86.15");
    EXPECT_EQ(remarks_of(evidence), "");
    EXPECT_FALSE(evidence.seen.measurements.at(0).verified);
  }
}

TEST(Nvbandwidth, EarlyBidirectionalIsOneWayByCopyEngineAndTheTotalByKernel) {
  const auto read = [](std::string_view name) {
    return figures_of(evidence_of({pair_test("v0.2", name, "0 N/A 170.00\n1 171.00 N/A")}));
  };
  EXPECT_EQ(read("device_to_device_bidirectional_memcpy_write_ce"), Lines{"peer-duplex 0>1 341"});
  EXPECT_EQ(read("device_to_device_bidirectional_memcpy_write_sm"),
            (Lines{"peer-duplex 0>1 170", "peer-duplex 1>0 171"}));
  EXPECT_EQ(read("device_to_device_memcpy_write_ce"), (Lines{"peer 0>1 170", "peer 1>0 171"}));
}

TEST(Nvbandwidth, AnEmptyCellMeansNoAccessOnlyWhereEveryPairIsTried) {
  const auto pair = [](std::string_view version) {
    return evidence_of(
               {pair_test(version, "device_to_device_memcpy_write_ce", "0 N/A N/A\n1 20.00 N/A")})
        .machine;
  };
  EXPECT_EQ(pair("v0.5").find_pair(0, 1)->access, false);
  EXPECT_EQ(pair("v0.10.0").find_pair(0, 1), nullptr);
}

TEST(Nvbandwidth, WaivedPairTestsMeanNoAccess) {
  const std::string whole = fixture("nvbandwidth.txt");
  const std::string host = whole.substr(0, whole.find("Running device_to_device"));
  for (const char* waived :
       {"Waived: \nWaived: \nWaived: \nWaived: \n", "Waiving device_to_device_memcpy_read_ce.\n"}) {
    EXPECT_EQ(evidence_of({host + waived}).machine.peers.at(0).access, false) << waived;
  }
  EXPECT_TRUE(evidence_of({host}).machine.peers.empty());
}

TEST(Nvbandwidth, ItsOwnDataCheckFailingIsADefect) {
  const Evidence evidence = evidence_of(
      {"Running device_to_device_memcpy_read_ce.\nASSERT in expression h_errorFlag == 0 in f()\n"});
  EXPECT_EQ(evidence.seen.defects.at(0).check, Check::peer);
}

TEST(P2pTest, SeparatesDirectStagedAndLocalRates) {
  EXPECT_EQ(figures_of(evidence_of({fixture("p2p.txt")})),
            (Lines{"peer 0>1 370", "peer 1>0 373", "peer-duplex 0>1 740", "peer-duplex 1>0 741",
                   "peer-latency 0>1 3.2", "peer-latency 1>0 3.3", "memory-copy 0 2580",
                   "staged 0>1 37", "staged 1>0 38", "memory-copy 1 2590"}));
}

TEST(P2pTest, EnabledWithoutAccessIsStaged) {
  const std::string text =
      replaced(replaced(fixture("p2p.txt"), " CAN ", " CANNOT "), "\t     1     1", " 0 0");
  EXPECT_THAT(figures_of(evidence_of({text})), testing::Each(testing::Not(HasSubstr("peer"))));
}

TEST(BandwidthTest, ReadsTablesCsvAndBinaryMegabytes) {
  const std::string table = fixture("bandwidth-test.txt");
  EXPECT_EQ(figures_of(evidence_of({table})),
            (Lines{"host-to-gpu 0 54.6", "gpu-to-host 0 54.1", "memory-copy 0 1990.5"}));
  EXPECT_EQ(
      figures_of(evidence_of({replaced(replaced(table, "GB/s", "MB/s"), "54.6", "10000.0")})).at(0),
      "host-to-gpu 0 10.4858");
  const Evidence csv =
      evidence_of({" Device 3: Tesla T4\n"
                   "bandwidthTest-H2D-Pinned, Bandwidth = 0.4 GB/s, Time = 0.00001 s, Size = 1000 "
                   "bytes, NumDevsUsed = 1\n"
                   "bandwidthTest-H2D-Pinned, Bandwidth = 12.3 GB/s, Time = 0.00260 s, Size = "
                   "32000000 bytes, NumDevsUsed = 1\n"});
  EXPECT_EQ(figures_of(csv), Lines{"host-to-gpu 3 12.3"});
}

TEST(NcclTests, TakesTheLargestSizeInOldAndNewColumns) {
  const Evidence evidence =
      evidence_of({"x:1:1 [0] NCCL INFO Bootstrap\n" +
                   replaced(fixture("nccl.log"), "# Using",
                            "x:1:1 [0] NCCL INFO NCCL_P2P_DISABLE set by environment to 1.\n#")});
  EXPECT_EQ(figures_of(evidence), Lines{"allreduce 0>1 330"});
  EXPECT_EQ(evidence.seen.measurements.at(0).bytes, gib(1));
  EXPECT_EQ(evidence.machine.environment.at("NCCL_P2P_DISABLE"), "1");
  const std::string old =
      replaced(replaced(replaced(fixture("nccl.log"), "      -1", ""), "#wrong", "error"),
               "       0", " 2e+00");
  EXPECT_EQ(figures_of(evidence_of({old})), Lines{"allreduce 0>1 330"});
}

TEST(NcclTests, WrongValuesAreADefectAndGiveNoRate) {
  for (const auto& [old, fresh] :
       {std::pair{"0 OK", "2 FAILED"}, {"330.00       0\n", "330.00     512\n"}}) {
    const Evidence evidence = evidence_of({replaced(fixture("nccl.log"), old, fresh)});
    EXPECT_EQ(evidence.seen.defects.size(), 1U) << fresh;
    EXPECT_TRUE(evidence.seen.measurements.empty());
  }
}

TEST(Benchmarks, ARateThatSaysNothingOfOneLinkIsLeftUnjudged) {
  const std::vector<std::array<const char*, 4>> cases{
      {"nccl.log", "1 Group  0", "1 Group  1", "several groups"},
      {"nccl.log", "sum      -1", "none      -1", "no collective that gpuvet can tell"},
      {"bandwidth-test.txt", "PINNED", "PAGEABLE", "pageable"},
      {"bandwidth-test.txt", "1 Device(s)", "2 Device(s)", "sum over 2 GPUs"}};
  for (const auto& [name, old, fresh, reason] : cases) {
    const Evidence evidence = evidence_of({replaced(fixture(name), old, fresh)});
    EXPECT_THAT(remarks_of(evidence), testing::AllOf(HasSubstr("wanted: "), HasSubstr(reason)));
    EXPECT_THAT(figures_of(evidence), testing::Each(HasSubstr("memory-copy")));
  }
}

}  // namespace
}  // namespace gpuvet::import_tests
