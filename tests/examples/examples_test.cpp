#include <csignal>

#include "live/reports.hpp"
#include "model/values/text.hpp"

namespace gpuvet::test {
namespace {

using testing::HasSubstr;

std::string example_path(std::string_view name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / "examples" / name;
}

/// `line` is a shell command, in which {} is the folder of the built examples.
Finished run_example(std::string_view line, std::vector<std::string> environment = {}) {
  const std::string command = fmt::format(fmt::runtime(line), "'" + example_path("") + "'");
  return run_program(
      {{"-c", "exec 2>&1; ulimit -c 0; " + command}, std::move(environment), "", "/bin/sh"});
}

struct ExampleRun {
  const char* line;
  int status;
  const char* output;
};

void expect_runs(std::initializer_list<ExampleRun> runs,
                 const std::vector<std::string>& environment = {}) {
  for (const ExampleRun& each : runs) {
    const Finished run = run_example(each.line, environment);
    EXPECT_EQ(run.status, each.status) << each.line;
    EXPECT_THAT(run.out, HasSubstr(each.output)) << each.line;
  }
}

bool is_built(std::string_view name) { return std::filesystem::exists(example_path(name)); }

TEST(Examples, SayWhatIsWrongWithoutAGpuOrWithBadArguments) {
  if (!is_built("vector_add")) GTEST_SKIP() << "this build has no examples";
  expect_runs({{"{}hello_kernel", 1, "No usable GPU: "},
               {"{}vector_add", 1, "vector_add.cu:"},
               {"{}vector_add 0", 2, "Usage"},
               {"{}vector_add 5x", 2, "Usage"},
               {"{}peer_bandwidth sideways", 2, "Usage"}},
              {"CUDA_VISIBLE_DEVICES="});
}

class GpuExamples : public testing::Test {
 protected:
  void SetUp() override {
    if (real_gpu_count() == 0) GTEST_SKIP() << "no GPU";
    if (!is_built("vector_add")) GTEST_SKIP() << "this build has no examples";
  }
};

TEST_F(GpuExamples, OnTheRuntimeGiveRightAnswers) {
  const Finished hello = run_example("{}hello_kernel | grep ^Hello | wc -l");
  EXPECT_EQ(trim(hello.out), std::to_string(2 * 4 + 4 * 4 + 2 * 8));
  expect_runs({{"{}vector_add", 0, "Elements: 1000000, Errors: 0"},
               {"{}vector_add 257", 0, "Elements: 257, Errors: 0"},
               {"{}peer_bandwidth", 0, "\n    1024 "},
               {"CUDA_VISIBLE_DEVICES=0 {}peer_bandwidth direct", 1, "there is one GPU"}});
}

TEST_F(GpuExamples, HelloNvshmemRunsAlone) {
  if (!is_built("hello_nvshmem")) GTEST_SKIP() << "this build has no NVSHMEM";
  expect_runs({{"{}hello_nvshmem", 0, "Total PEs: 1, Errors: 0"}});
}

TEST_F(GpuExamples, HelloNvshmemRunsUnderMpirun) {
  if (!is_built("hello_nvshmem")) GTEST_SKIP() << "this build has no NVSHMEM";
  if (!contains(run_example("mpirun --version").out, "Open MPI")) GTEST_SKIP() << "no Open MPI";
  expect_runs({{"mpirun -n 2 {}hello_nvshmem", 0, "Total PEs: 2, Errors: 0"}},
              {"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
               "OMPI_MCA_rmaps_base_oversubscribe=1", "NVSHMEM_REMOTE_TRANSPORT=none"});
}

TEST_F(GpuExamples, TheUsualMistakesDoWhatTheManualSays) {
  expect_runs({{"{}mistakes too-many-threads", 1, "invalid"},
               {"{}mistakes elements", 1, "invalid argument"},
               {"{}mistakes wrong-direction", 1, "invalid argument"},
               {"{}mistakes host-touch", 128 + SIGSEGV, ""},
               {"{}mistakes out-of-bounds", 0, "no error"}});
  if (!is_built("mistakes_nvshmem")) GTEST_SKIP() << "this build has no NVSHMEM";
  expect_runs({{"{}mistakes_nvshmem device-first", 0, "status 2 after nvshmem_init, 2 after"},
               {"{}mistakes_nvshmem init-first", 0, "status 1 after nvshmem_init, 2 after"},
               {"{}mistakes_nvshmem no-device", 255, "nvshmem initialization failed"},
               {"{}mistakes_nvshmem host-touch", 128 + SIGSEGV, ""}});
}

}  // namespace
}  // namespace gpuvet::test
