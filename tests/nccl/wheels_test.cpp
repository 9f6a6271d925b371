// NVIDIA's newest wheel and an old one, loaded for real. No GPU is needed to make them complain.

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include "comm/nccl/nvidia/loaded_library.hpp"
#include "comm/nccl/nvidia/processes.hpp"
#include "comm/nccl/settings.hpp"
#include "logs/matcher.hpp"
#include "model/values/text.hpp"
#include "sim/hardware.hpp"
#include "sim/simulator.hpp"

namespace gpuvet::test {
namespace {

/// As a rank would, but with a number that no job of two has. Ends the process.
[[noreturn]] void join_as_a_rank_too_many(const std::string& path) {
  driver::Platform platform = sim::simulated_platform({.machine = "h100-vm"});
  try {
    const Gpu gpu{.uuid = sim::uuid_text(0)};
    std::atomic<bool> abandoned = false;
    measure::GpuContext device(platform, gpu, {mib(1), false}, {}, abandoned);
    nccl::LoadedLibrary library(path, *platform.host);
    const NcclSetup loaded = library.load();
    fmt::print("loaded {}\n", loaded.version);
    library.configure(2, nccl::own_settings(loaded, 2, {}));
    library.init(device, library.unique_id(), 2);
  } catch (const std::exception& error) {
    fmt::print("threw {}\n", error.what());
  }
  std::fflush(stdout);
  _exit(0);
}

std::string output_of_a_failed_start(const std::string& path) {
  const process::Descriptor output = process::anonymous_file();
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    dup2(output.get(), STDOUT_FILENO);
    join_as_a_rank_too_many(path);
  }
  waitpid(child, nullptr, 0);
  return process::contents_from(output.get(), 0);
}

class NcclWheel : public testing::TestWithParam<std::pair<std::string, std::string>> {};

TEST_P(NcclWheel, LoadsAndItsWarningsKeepTheirSourceFile) {
  const auto& [folder, version] = GetParam();
  const std::string path = folder + "/nvidia/nccl/lib/libnccl.so.2";
  if (!std::filesystem::exists(path)) GTEST_SKIP() << "the wheel was not brought";
  const std::string output = output_of_a_failed_start(path);
  EXPECT_THAT(output, testing::HasSubstr("loaded " + version));
  EXPECT_THAT(output, testing::ContainsRegex("threw nccl[A-Za-z]+ returned nccl[A-Za-z]+"));
  EXPECT_THAT(nccl::error_lines_in(output),
              testing::ContainsRegex("^[a-z_/]+\\.cc:[0-9]+ NCCL WARN [A-Za-z]"));

  // A signature that goes by the source file must fit this release's form of a line.
  const std::string_view before = std::string_view(output).substr(0, output.find(" NCCL WARN "));
  const std::string line =
      fmt::format("transport/nvls{} NCCL WARN Cuda failure 1 'invalid argument'",
                  before.substr(before.rfind(".cc:")));
  EXPECT_EQ(
      logs::event_in(line).signature,
      logs::event_in("transport/nvls.cc:1 NCCL WARN Cuda failure 1 'invalid argument'").signature);
}

INSTANTIATE_TEST_SUITE_P(from_pip, NcclWheel,
                         testing::Values(std::pair(GPUVET_NEW_NCCL, "2.32.7"),
                                         std::pair(GPUVET_OLD_NCCL, "2.21.5")));

}  // namespace
}  // namespace gpuvet::test
