#include "explain/answers.hpp"

namespace gpuvet::explain_tests {
namespace {

/// iblinkinfo's sample, with the cable of mlx5_2 on one lane at both its ends.
std::string sweep_with_narrow_cable() {
  std::string sweep;
  const std::string sound = fixture("iblinkinfo.txt");
  for (const std::string_view line : split(sound, '\n')) {
    std::string text(line);
    if (contains(line, " 7[  ]"))
      text = replaced(replaced(text, "( 4X", "( 1X"), "\" ( )", "\" (Could be 4X )");
    sweep += text + '\n';
  }
  return sweep;
}

TEST(FabricTools, EachGivesItsVerdict) {
  expect_answers({
      {"ibstatus.txt", "NDR", "NDR", "pass"},
      {"ibstatus.txt", "4: ACTIVE", "2: INIT", "warn nic-down:"},
      {"ibstatus.txt",
       "0x4\n\tsm lid:\t\t 0x1\n\tstate:\t\t 4: ACTIVE\n\tphys state:\t 5: LinkUp\n\trate:\t\t 400",
       "0x4\n\tstate:\t\t 4: ACTIVE\n\trate:\t\t 100", "warn nic-slow:"},
      {"iblinkinfo.txt", "leaf", "leaf", "pass"},
      {"iblinkinfo.txt", "\" ( )", "\" (Could be 12X )", "pass"},
      {"iblinkinfo.txt", "Active/  LinkUp)==>       1    7", "Initialize/  LinkUp)==>       1    7",
       "warn nic-down:"},
      {"iblinkinfo.txt", "Polling)==>             [  ] \"\" ( )", "Pol", "incomplete"},
      {"ibqueryerrors.txt", "leaf", "leaf", "pass"},
      {"ibqueryerrors.txt", "Counter == 7]", "Counter == 65535 (63.999K)]", "warn nic-errors:"},
      {"ibqueryerrors.txt", "## Suppressed:", "##   3 PMA query failures", "incomplete"},
      {"mlxlink.txt", "NDR", "NDR", "pass"},
      {"mlxlink.txt", "15E-255", "4E-9", "warn nic-errors:"},
      {"mlxlink.txt", "Symbol BER", "Other BER", "warn nic-errors:"},
      {"mlxlink.txt", "No issue was observed", "\x1b[31mBad signal integrity\x1b[0m",
       "warn nic-errors:"},
      {"mlxlink.txt", ": Active", ": Polling", "warn nic-down:"},
      {"perftest-latency.txt", "RDMA", "RDMA", "incomplete"},
  });
  EXPECT_THAT(said(fixture("perftest-latency.txt")),
              testing::AllOf(HasSubstr("rdma-latency"), HasSubstr("1.78")));
  EXPECT_EQ(answer({"-"},
                   "## Summary: 9 nodes checked, 0 bad nodes found\n##   80 ports checked, 0 ports "
                   "have errors beyond threshold\n"),
            "pass");
}

TEST(FabricTools, AFindingNamesTheSwitchPortAtTheOtherEnd) {
  const Report alone = explain({"-", "--json"}, sweep_with_narrow_cable()).report();
  ASSERT_EQ(alone.findings.size(), 1U);
  EXPECT_EQ(alone.findings[0].severity, Severity::fail);
  EXPECT_THAT(alone.findings[0].hosts, testing::ElementsAre("gpu07"));
  EXPECT_THAT(alone.findings[0].nics, testing::ElementsAre("mlx5_2"));
  EXPECT_THAT(alone.findings[0].evidence, HasSubstr(R"(port 7 of "leaf-3" (LID 1))"));

  const std::string counters =
      replaced(fixture("ibqueryerrors.txt"), "Counter == 7]", "Counter == 900]");
  EXPECT_THAT(said(counters + fixture("iblinkinfo.txt")),
              HasSubstr(R"(and port 1 of \"gpu07 mlx5_2\")"));

  // The simulated ports have the GUIDs of the sample.
  const test::ScratchFolder folder;
  test::run_gpuvet("--simulate hgx-h100 --only rdma --fault nic-slow:nic=2 --output " +
                   folder.path("node.json"));
  std::ofstream(folder.path("sweep.txt")) << sweep_with_narrow_cable();
  const Report both =
      explain({folder.path("node.json"), folder.path("sweep.txt"), "--json"}).report();
  ASSERT_EQ(both.findings.size(), 1U);
  EXPECT_THAT(both.findings[0].evidence,
              HasSubstr(R"(The cable of mlx5_2 ends at port 7 of "leaf-3")"));
}

TEST(FabricTools, ARedactedReportNamesNoNode) {
  const std::string report = said(sweep_with_narrow_cable() + fixture("mlxlink.txt"), {"--redact"});
  EXPECT_THAT(report, HasSubstr("nic-slow"));
  for (const char* secret : {"gpu07", "leaf-3", "c903", "MT0000XX"})
    EXPECT_THAT(report, testing::Not(HasSubstr(secret)));
}

TEST(WorkCompletions, OneStatusMeansTheSameWhoeverPrintsIt) {
  for (const char* line :
       {"a:7:9 [0] net_ib.cc:1 NCCL WARN NET/IB : Got completion from peer 10.0.0.2<42> with error "
        "12, opcode 0, len 0, vendor err 129",
        "a:7:9 [0] p2p.cc:688 NCCL WARN NET/IB: Got completion from peer 10.0.0.2<42> with "
        "status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0) vendor_err=129",
        "a:7:9 [0] gin.cc:749 NCCL WARN NET/IB/GIN: Got completion from peer 10.0.0.2<42> with "
        "status=12 opcode=0 len=0 vendor err 129 (Put)",
        "ibrc.cpp:1092: non-zero status: 12 ibv_poll_cq failed, status: 12",
        " Completion with error at client\n Failed status 12: wr_id 0 syndrom 0x81",
        " Failed status-transport retry counter exceeded (12): wr_id 0 syndrom 0x81"}) {
    const Report report = explain({"-", "--json"}, line).report();
    ASSERT_EQ(report.findings.size(), 1U) << line;
    EXPECT_THAT(report.findings[0].cause, HasSubstr("no answer from the other end")) << line;
  }
}

}  // namespace
}  // namespace gpuvet::explain_tests
