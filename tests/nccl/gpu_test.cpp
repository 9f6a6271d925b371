// On NVIDIA's library and the first real GPU.

#include <csignal>
#include <set>

#include "comm/nccl/settings.hpp"
#include "comm/nccl/shared_memory.hpp"
#include "live/reports.hpp"
#include "pes/meddling.hpp"
#include "support/processes.hpp"

namespace gpuvet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view nccl_only = "check --json --devices 0 --only nccl";

/// What NCCL could leave: files by name, and ranks by their process ID.
std::set<std::string> nccl_traces() {
  std::set<std::string> found;
  for (const std::string folder : {"/dev/shm", "/tmp", "/proc"}) {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      const std::string name = entry.path().filename();
      const auto process = parse_number<pid_t>(folder == "/proc" ? name : "");
      const bool rank = process && contents_of(entry.path() / "comm") == "gpuvet-nccl\n";
      if ((rank && is_running(*process)) || name.starts_with("nccl-") ||
          name.starts_with("cuda.shm."))
        found.insert(entry.path());
    }
  }
  return found;
}

/// The addresses on which a process listens for TCP, as /proc writes them.
std::set<std::string> listening_addresses(pid_t process) {
  std::set<std::string> sockets;
  std::error_code error;
  for (std::filesystem::directory_iterator each(fmt::format("/proc/{}/fd", process), error), end;
       !error && each != end; each.increment(error)) {
    std::error_code gone;
    sockets.insert(std::filesystem::read_symlink(*each, gone));
  }
  std::set<std::string> addresses;
  const std::string table = contents_of("/proc/net/tcp") + contents_of("/proc/net/tcp6");
  for (const std::string_view line : split(table, '\n')) {
    std::vector<std::string_view> cells = split(line, ' ');
    std::erase(cells, "");
    if (cells.size() > 9 && cells[3] == "0A" &&
        sockets.contains(fmt::format("socket:[{}]", cells[9])))
      addresses.emplace(split(cells[1], ':').front());
  }
  return addresses;
}

class GpuNccl : public testing::Test {
 protected:
  void SetUp() override {
    if (real_gpu_count() == 0) GTEST_SKIP() << "no GPU";
    before = nccl_traces();
    for (const Skip& skip : two_ranks().seen.skipped) {
      if (skip.check == Check::nccl) GTEST_SKIP() << skip.reason;
    }
  }

  void TearDown() override {
    if (!IsSkipped()) {
      EXPECT_EQ(nccl_traces(), before);
    }
  }

  static const Report& two_ranks() {
    static const Report report = run_gpuvet(nccl_only).report();
    return report;
  }

  std::set<std::string> before;
};

TEST_F(GpuNccl, TwoAndFourRanksPassEveryCollective) {
  for (const Report& report :
       {two_ranks(), run_gpuvet(fmt::format("{} --ranks 4", nccl_only)).report()}) {
    ASSERT_EQ(report.verdict, Verdict::pass) << report.summary;
    ASSERT_EQ(report.seen.measurements.size(), 5U);
    for (const Measurement& each : report.seen.measurements) {
      EXPECT_TRUE(each.verified);
      EXPECT_EQ(each.status, Status::info);
    }
    const NcclSetup& setup = report.seen.nccl.at(0);
    EXPECT_THAT(setup.library, testing::EndsWith("libnccl.so.2"));
    EXPECT_EQ(setup.routes.size(), setup.ranks.size());
    const NcclTransport transport =
        nccl::is_older(setup.version, {2, 32, 0}) ? NcclTransport::sockets : NcclTransport::p2p;
    EXPECT_THAT(setup.routes, testing::Each(testing::Field(&NcclRoute::transport, transport)));
  }
}

TEST_F(GpuNccl, SmallBuffersStillCarryEveryElement) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : nccl::small_buffer_settings())
    settings.push_back(fmt::format("{}={}", name, value));
  const Report report = run_gpuvet(fmt::format("{} --ranks 4", nccl_only), settings).report();
  EXPECT_EQ(report.verdict, Verdict::pass) << report.summary;
  EXPECT_EQ(report.seen.nccl.at(0).channels, 1);
}

TEST_F(GpuNccl, ThePesProcessesGoOnAsItsRanks) {
  Running run({words("check --json --devices 0 --only pes,nccl,memory --pes 2 --ranks 2")});
  std::set<pid_t> pes;
  std::set<pid_t> own_ranks;
  while (run.out_so_far().empty() && is_running(run.pid())) {
    for (const pid_t each : descendants(run.pid(), " GPU-")) pes.insert(each);
    for (const pid_t each : descendants(run.pid(), "--nccl-rank /")) own_ranks.insert(each);
  }
  const Report report = run.wait().report();
  if (pes.empty()) GTEST_SKIP() << "no NVSHMEM";
  EXPECT_EQ(report.verdict, Verdict::pass) << report.summary;
  EXPECT_EQ(measured(report, Metric::allreduce).size(), 1U);
  EXPECT_EQ(pes.size(), 2U);
  EXPECT_THAT(own_ranks, testing::IsEmpty());
}

TEST_F(GpuNccl, RunsThoughAPeHasCrashed) {
  Running run({words("check --json --devices 0 --only pes,nccl --pes 2 --ranks 2")});
  std::vector<pid_t> pes;
  while (pes.empty() && run.out_so_far().empty()) pes = descendants(run.pid(), " GPU-");
  if (pes.empty()) GTEST_SKIP() << "no NVSHMEM";
  kill(pes.front(), SIGSEGV);
  const Report report = run.wait().report();
  EXPECT_EQ(report.findings.at(0).code, Code::pe_failed);
  EXPECT_TRUE(measured(report, Metric::allreduce).at(0).verified);
}

TEST_F(GpuNccl, APlantedWrongElementIsBlamedOnItsRank) {
  const Report report = run_sabotaged("nccl-wrong", nccl_only).report();
  ASSERT_THAT(alarms(report), ElementsAre("fail nccl-data-corrupt 0"));
  EXPECT_THAT(report.findings[0].ranks, ElementsAre(1));
  EXPECT_THAT(report.findings[0].evidence, HasSubstr("offset 0x1000 (bits 0x00000001)"));
}

TEST_F(GpuNccl, AKilledRankIsNamed) {
  const Report report = run_sabotaged("nccl-killed", nccl_only).report();
  ASSERT_EQ(report.verdict, Verdict::incomplete);
  EXPECT_EQ(report.findings.at(0).code, Code::nccl_failed);
  EXPECT_THAT(report.findings[0].ranks, ElementsAre(1));
  EXPECT_THAT(report.findings[0].evidence, HasSubstr("signal 9"));
}

TEST_F(GpuNccl, AStoppedRankIsNamed) {
  const Report report =
      run_sabotaged("nccl-stopped", fmt::format("{} --step-timeout 2s", nccl_only)).report();
  ASSERT_THAT(alarms(report), ElementsAre("fail nccl-failed 0"));
  EXPECT_THAT(report.findings[0].ranks, ElementsAre(1));
}

TEST_F(GpuNccl, ListensOnlyOnLoopbackWhateverTheSettingsSay) {
  const std::string file = file_holding("NCCL_COMM_ID=192.0.2.1:4000\nNCCL_RAS_ENABLE=1\n");
  Running run({words(nccl_only), {"NCCL_CONF_FILE=" + file, "NCCL_SOCKET_IFNAME=^lo"}});
  std::set<std::string> addresses;
  while (run.out_so_far().empty() && is_running(run.pid())) {
    for (const pid_t rank : descendants(run.pid(), "--nccl-rank /"))
      addresses.merge(listening_addresses(rank));
  }
  const Report report = run.wait().report();
  EXPECT_EQ(report.verdict, Verdict::pass) << report.summary;
  EXPECT_THAT(addresses, ElementsAre("0100007F"));
}

}  // namespace
}  // namespace gpuvet::test
