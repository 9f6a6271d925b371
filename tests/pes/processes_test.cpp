#include <fcntl.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>

#include "comm/pes/messages.hpp"
#include "comm/pes/nvshmem/processes.hpp"
#include "comm/pes/nvshmem/segments.hpp"
#include "pes/meddling.hpp"
#include "pes/mishaps.hpp"
#include "process/channel.hpp"

namespace gpuvet::test {
namespace {

using pes::Mishap;
using testing::ElementsAre;
using testing::HasSubstr;

std::unique_ptr<pes::Team> stand_ins(Seconds timeout) {
  const std::string program =
      std::filesystem::path(pes::installed_program()).replace_filename("gpuvet-stand-in-pe");
  return pes::start_processes({program, process::current_environment()},
                              {.gpus = std::vector<Gpu>(3), .timeout = timeout});
}

std::vector<pes::Script> mishaps(const std::vector<Mishap>& each) {
  std::vector<pes::Script> scripts(each.size());
  for (std::size_t pe = 0; pe < each.size(); ++pe) {
    scripts[pe] = {{.verb = pes::Verb::peek, .value = static_cast<int>(each[pe])}};
  }
  return scripts;
}

std::vector<pid_t> processes_of(pes::Team& team) {
  std::vector<pid_t> processes;
  // A call to open has the longest deadline.
  for (const pes::Answers& said : team.run(std::vector<pes::Script>(3, {{pes::Verb::open}}))) {
    processes.push_back(said.at(0).value);
  }
  return processes;
}

Failure failure_of(pes::Team& team, const std::vector<pes::Script>& scripts) {
  try {
    team.run(scripts);
  } catch (const pes::PeError& error) {
    return error.failure;
  }
  return {.message = "nothing went wrong"};
}

/// Also checks that no PE outlives its team.
Failure failure_after(const std::vector<Mishap>& each, Seconds timeout = Seconds{10}) {
  auto team = stand_ins(timeout);
  const std::vector<pid_t> processes = processes_of(*team);
  Failure failure = failure_of(*team, mishaps(each));
  team.reset();
  for (const pid_t process : processes) EXPECT_EQ(kill(process, 0), -1);
  return failure;
}

TEST(PeProcesses, AllHearTheIdThatPe0MakesOnceItKnowsTheHeap) {
  const pes::Call init{.verb = pes::Verb::init, .at = {{}, mib(3)}};
  // More than a socket holds, in both directions.
  const auto said = stand_ins(Seconds{10})->run({3, pes::Script(20'000, init)});
  for (const pes::Answers& answers : said) EXPECT_EQ(answers.at(19'999).bytes, mib(3));
}

TEST(PeProcesses, AKilledOneIsNamedEvenWhenAnotherExitsFirst) {
  for (const auto& each : {std::vector{Mishap::hangs, Mishap::killed, Mishap::hangs},
                           std::vector{Mishap::exits, Mishap::killed_late, Mishap::reports}}) {
    const Failure failure = failure_after(each);
    EXPECT_EQ(failure.kind, FailureKind::crash);
    EXPECT_EQ(failure.code, SIGKILL);
    EXPECT_THAT(failure.pes, ElementsAre(1));
  }
}

TEST(PeProcesses, OneThatDiesWhileIdleIsNoticed) {
  const auto team = stand_ins(Seconds{10});
  kill(processes_of(*team)[2], SIGKILL);
  std::vector<pes::Script> scripts = mishaps({Mishap::hangs});
  scripts.resize(3);
  EXPECT_THAT(failure_of(*team, scripts).pes, ElementsAre(2));
}

TEST(PeProcesses, AnExitOrAnErrorComesWithItsOwnWords) {
  const Failure exited = failure_after({Mishap::hangs, Mishap::hangs, Mishap::exits});
  EXPECT_THAT(exited.pes, ElementsAre(2));
  EXPECT_EQ(exited.message, "cuMemCreate failed");

  const Failure reported = failure_after({Mishap::none, Mishap::reports, Mishap::hangs});
  EXPECT_THAT(reported.pes, ElementsAre(1));
  EXPECT_EQ(std::tie(reported.code, reported.call), std::tuple(700, "cuStreamQuery"));
}

TEST(PeProcesses, AHangNamesTheSilentOrAmongThemTheFrozen) {
  const Failure alone = failure_after({Mishap::none, Mishap::hangs, Mishap::none}, Seconds{1});
  EXPECT_EQ(alone.kind, FailureKind::hang);
  EXPECT_THAT(alone.pes, ElementsAre(1));
  EXPECT_THAT(failure_after({Mishap::hangs, Mishap::hangs, Mishap::stopped}, Seconds{1}).pes,
              ElementsAre(2));
}

TEST(PeProcesses, ThoseThatAreReservedServeTheNextExerciseAndTheRestEnd) {
  process::SpareHelpers spare;
  spare.promise(3);
  EXPECT_FALSE(spare.reserve(4));
  ASSERT_TRUE(spare.reserve(2));
  const auto team = stand_ins(Seconds{10});
  const std::vector<pid_t> processes = processes_of(*team);
  spare.give(team->hand_over());
  EXPECT_FALSE(is_running(processes[0]));

  process::Helpers taken = spare.take(2);
  for (const auto& helper : taken) helper->reassign({"next"}, pes::error_lines_in, nullptr);
  EXPECT_THAT(process::HelperGroup(std::move(taken)).exchange({"{}\n", "{}\n"}, Seconds{10}),
              testing::UnorderedElementsAre(fmt::format("{{\"next\": {}}}\n", processes[1]),
                                            fmt::format("{{\"next\": {}}}\n", processes[2])));
}

TEST(PeProcesses, NoneIsPassedOnWhenOneHasDiedMeanwhile) {
  process::SpareHelpers spare;
  spare.promise(3);
  ASSERT_TRUE(spare.reserve(3));
  const auto team = stand_ins(Seconds{10});
  const std::vector<pid_t> processes = processes_of(*team);
  spare.give(team->hand_over());
  kill(processes[1], SIGKILL);
  ASSERT_TRUE(eventually([&] { return !is_running(processes[1]); }));
  EXPECT_THAT(spare.take(3), testing::IsEmpty());
  EXPECT_FALSE(is_running(processes[0]));
}

TEST(PeProcesses, DieWithTheirParentEvenWhileStuck) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
  std::array<pid_t, 3> processes{};
  const pid_t parent = fork();
  if (parent == 0) {
    const auto team = stand_ins(Seconds{60});
    if (write(ends[1], processes_of(*team).data(), sizeof processes) > 0) {
      failure_of(*team, mishaps({Mishap::hangs, Mishap::hangs, Mishap::stopped}));
    }
    _exit(1);
  }
  close(ends[1]);
  ASSERT_GT(read(ends[0], processes.data(), sizeof processes), 0);
  close(ends[0]);
  const std::string last = "/proc/" + std::to_string(processes[2]) + "/stat";
  EXPECT_TRUE(eventually([&] { return contents_of(last).find(") T") != std::string::npos; }));
  kill(parent, SIGKILL);
  waitpid(parent, nullptr, 0);
  for (const pid_t process : processes) {
    EXPECT_TRUE(eventually([&] { return !is_running(process); }));
  }
}

TEST(PeEnvironment, StaysOnLoopbackWhateverTheUserSet) {
  const process::Environment given =
      pes::pe_environment({{"NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME", "ib0"},
                           {"NVSHMEM_BOOTSTRAP_UID_SESSION_ID", "a:1"},
                           {"NVSHMEM_REMOTE_TRANSPORT", "ucx"},
                           {"NVSHMEM_SYMMETRIC_SIZE", "900G"},
                           {"NVSHMEM_DEBUG", "INFO"}});
  EXPECT_EQ(given.at("NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME"), "=lo");
  EXPECT_EQ(given.at("NVSHMEM_REMOTE_TRANSPORT"), "none");
  EXPECT_EQ(given.at("NVSHMEM_DEBUG"), "INFO");
  EXPECT_FALSE(given.contains("NVSHMEM_BOOTSTRAP_UID_SESSION_ID"));
  EXPECT_FALSE(given.contains("NVSHMEM_SYMMETRIC_SIZE"));
  const process::Environment own_heap{{"NVSHMEM_DISABLE_CUDA_VMM", "0"},
                                      {"NVSHMEM_SYMMETRIC_SIZE", "1M"}};
  EXPECT_THAT(pes::pe_environment(own_heap), testing::IsSupersetOf(own_heap));
}

TEST(PeComplaints, KeepTheCauseAndDropTheChatter) {
  EXPECT_EQ(pes::error_lines_in("node:1:1 [0] NVSHMEM INFO started\nWARN: slow\n\n"
                                "[/src/init.cu:9] cuda failed with out of memory \n"
                                "/src/init.cu:10: non-zero status: 7 team setup failed \nc\nd\n"),
            "cuda failed with out of memory; team setup failed; c");
}

TEST(PeSegments, AreSharedWithinATeamAndNotBetweenTeams) {
  const pes::SegmentPool pool(2);
  const pes::SegmentPool other_pool(2);
  pes::Segments maker(pool.table());
  pes::Segments mate(pool.table());
  pes::Segments stranger(other_pool.table());
  const auto opened = [](pes::Segments& segments, const char* name, int flags) {
    return process::own_descriptor(segments.open(name, O_RDWR | flags).value_or(-1), name);
  };
  ASSERT_EQ(pwrite(opened(maker, "mps_shm_0", O_CREAT | O_EXCL).get(), "x", 1, 0), 1);
  EXPECT_TRUE(stranger.unlink("mps_shm_0"));
  EXPECT_EQ(lseek(opened(stranger, "mps_shm_0", O_CREAT | O_EXCL).get(), 0, SEEK_END), 0);
  EXPECT_EQ(lseek(opened(mate, "/mps_shm_0", 0).get(), 0, SEEK_END), 1);
  EXPECT_EQ(mate.open("mps_shm_0", O_RDWR | O_CREAT | O_EXCL), -1);
  EXPECT_EQ(mate.open("a_profiler", O_RDWR | O_CREAT), std::nullopt);
  EXPECT_FALSE(mate.unlink("a_profiler"));
}

/// A gpuvet-pe that "loads" the first library on LD_LIBRARY_PATH, a file that holds its version.
class PeInstallation : public testing::Test {
 protected:
  PeInstallation() {
    script("gpuvet-pe", R"(IFS=:; for folder in $LD_LIBRARY_PATH; do
      if read -r version <"$folder/libnvshmem_host.so.3"; then
        echo ")" + pes::protocol_name() +
                            R"(: built for NVSHMEM 3.4.5, running with $version"; exit
      fi; done 2>/dev/null
      echo "libnvshmem_host.so.3: cannot open shared object file" >&2; exit 127)");
    script("env/bin/python3", "echo; echo " + path("site"));
  }

  std::string path(const std::string& name) const { return folder_.path(name); }

  void file(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    std::ofstream(path(name)) << text << '\n';
  }

  void script(const std::string& name, const std::string& text) const {
    file(name, "#!/bin/sh\n" + text);
    std::filesystem::permissions(path(name), std::filesystem::perms::owner_all);
  }

  void library(const std::string& folder, const std::string& version) const {
    file(folder + "/libnvshmem_host.so.3", version);
  }

  /// The version found, or why none was.
  std::string found(const std::string& program = "gpuvet-pe") const {
    const process::Environment environment{{"NVSHMEM_HOME", path("home")},
                                           {"LD_LIBRARY_PATH", path("loader")},
                                           {"VIRTUAL_ENV", path("env")}};
    try {
      return pes::find_installation(path(program), environment, path("built")).version;
    } catch (const pes::Unavailable& reason) {
      return reason.what();
    }
  }

 private:
  ScratchFolder folder_;
};

TEST_F(PeInstallation, IsLookedForInOrderOfPreference) {
  EXPECT_THAT(found(), HasSubstr("not installed; run `pip install 'nvidia-nvshmem-cu1"));
  for (const auto& [folder, version] : {std::pair("site/nvidia/nvshmem/lib", "3.10.0"),
                                        {"built", "3.4.5"},
                                        {"loader", "3.5.19"},
                                        {"home/lib", "3.4.1"}}) {
    library(folder, version);
    EXPECT_EQ(found(), version);
  }
}

TEST_F(PeInstallation, ThatIsTooOldIsPassedOverUnlessItWasChosen) {
  library("loader", "3.3.20");
  EXPECT_THAT(found(), HasSubstr("is version 3.3.20, and gpuvet-pe needs 3.4 or later; run `pip"));
  library("built", "3.4.5");
  EXPECT_EQ(found(), "3.4.5");
  library("home/lib", "3.2.5");
  EXPECT_THAT(found(), HasSubstr("unset NVSHMEM_HOME"));
}

TEST_F(PeInstallation, NeedsItsOwnGpuvetPe) {
  EXPECT_THAT(found("missing"), HasSubstr("gpuvet-pe is not beside gpuvet"));
  script("old", "echo 'gpuvet-pe 0.0.1: built for NVSHMEM 3.4.5, running with 3.4.5'");
  EXPECT_THAT(found("old"), HasSubstr("another version of gpuvet"));
}

}  // namespace
}  // namespace gpuvet::test
