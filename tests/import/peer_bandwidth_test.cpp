#include <gmock/gmock.h>

#include "import/fixtures.hpp"
#include "import/outline.hpp"
#include "judge/judge.hpp"
#include "model/values/usage_error.hpp"

namespace gpuvet::import_tests {
namespace {

using testing::HasSubstr;

const Lines two_rows{"peer 0>1 100.5", "staged-serial 0>1 20.25", "peer 0>1 370.5",
                     "staged-serial 0>1 27.25"};

TEST(PeerBandwidth, TheExamplesTableNamesItsGpusAndItsSizes) {
  const Evidence evidence = evidence_of({fixture("peer-bandwidth.txt")});
  ASSERT_EQ(evidence.seen.measurements.size(), 12U);
  EXPECT_EQ(figures_of(evidence).at(10), "peer 2>3 372.5");
  EXPECT_EQ(figures_of(evidence).at(11), "staged-serial 2>3 27.5");
  EXPECT_EQ(evidence.seen.measurements.back().bytes, gib(1));
  EXPECT_EQ(evidence.machine.gpu(3).name, "NVIDIA H100 80GB HBM3");
  EXPECT_EQ(judge::assess(evidence).verdict, Verdict::pass);
}

TEST(PeerBandwidth, TutorialsTablesAreReadHoweverTheyAreLaidOut) {
  for (const char* table :
       {"大小(MB) NVLink(GB/s) PCIe(GB/s) 加速比\n1 100.5 20.25 4.96x\n1024 370.5 27.25 13.60x",
        "大小（MB）　NVLink（GB/s）　PCIe（GB/s）　加速比\n======\n1　100.5　20.25　4.96 倍\n"
        "1024　370.5　27.25　13.6×\n1. 结论：NVLink 更快",
        "| Size (MB) | NVLink (GB/s) | PCIe (GB/s) | Speedup |\n|---|---|---|---|\n"
        "| 1 | 100.5 | 20.25 | 5.0 x |\n| **1024** | 370.5 | 27.25 | 13.6 |",
        // The Chinese headings as Windows saves them, in GBK.
        "\xB4\xF3\xD0\xA1(MB) NVLink(GB/s) PCIe(GB/s) \xBC\xD3\xCB\xD9\xB1\xC8\n"
        "1 100.5 20.25 4.96x\n1024 370.5 27.25 13.60x",
        "Size(MB),NVLink(GB/s),PCIe(GB/s),Speed-up\n1,100.5,20.25,5\n1024,370.5,27.25,13.6,checked",
        "\"Size(MB)\";\"PCIe(GB/s)\";\"NVLink(GB/s)\"\n1;20.25;100.5\n;;\n1024;27.25;370.5",
        "Size NVLink(ms) NVLink(GB/s) PCIe(GB/s)\n1 MB 0.01 100.5 20.25\n1GB 2.9 370.5 27.25",
        "Size(MB) NVLink(GB/s) PCIe(GB/s)\n1 100.5 20.25\n1024 370.5 27.25\nP2P matrix\n0 1 1"}) {
    const Evidence evidence = evidence_of({table});
    EXPECT_EQ(figures_of(evidence), two_rows) << table;
    EXPECT_EQ(evidence.seen.measurements.back().bytes, gib(1)) << table;
    EXPECT_TRUE(evidence.seen.skipped.empty()) << table;
  }
}

TEST(PeerBandwidth, ARowThatCannotBeReadKeepsTheTableFromPassing) {
  const std::string start =
      "设备 0：NVIDIA H100 80GB HBM3\n设备 1：NVIDIA H100 80GB HBM3\n"
      "大小(MB) NVLink(GB/s) PCIe(GB/s)\n512 370.5 27.25\n";
  EXPECT_EQ(judge::assess(evidence_of({start})).verdict, Verdict::pass);
  for (const char* row : {"1024", "1024 37", "1024 370.5 2", "1024 inf 27.25", "1024 -3.5 27.25",
                          "1024 370.5 27.25 9 9"}) {
    const Report report = judge::assess(evidence_of({start + row}));
    EXPECT_EQ(report.verdict, Verdict::incomplete) << row;
    EXPECT_EQ(report.seen.measurements.size(), 2U) << row;
  }
  EXPECT_THAT([&] { evidence_of({start + "1024 370,5 27,25"}); },
              testing::ThrowsMessage<UsageError>(HasSubstr("370,5 could mark decimals")));
}

TEST(PeerBandwidth, SlowRatesAndWrongDataAreFound) {
  const std::string table = fixture("peer-bandwidth.txt");
  const auto first_code = [](const std::string& text) {
    return judge::assess(evidence_of({text})).findings.at(0).code;
  };
  EXPECT_EQ(first_code(replaced(table, "372.5", "150.0")), Code::peer_slow);
  EXPECT_EQ(first_code(replaced(table, "27.5", "6.5")), Code::staged_slow);
  EXPECT_EQ(
      first_code(table.substr(0, table.find("The largest")) + "3 of 262144 words arrived wrong.\n"),
      Code::peer_data_corrupt);
}

TEST(PeerBandwidth, OnOneGpuTheDirectColumnIsACopyInsideIt) {
  const Evidence evidence = evidence_of(
      {"From GPU 0 to GPU 0, inside one GPU\nSize(MiB) Direct(GB/s) PCIe(GB/s) Speed-up\n"
       "1024 1500.0 25.0 60.0x\nEvery word arrived.\n"});
  EXPECT_EQ(figures_of(evidence), (Lines{"memory-copy 0 3000", "staged-serial 0>0 25"}));
  EXPECT_THAT(remarks_of(evidence), HasSubstr("says nothing of NVLink"));
}

}  // namespace
}  // namespace gpuvet::import_tests
