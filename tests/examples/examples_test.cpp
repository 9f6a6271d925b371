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
  expect_runs({{"{}hello_world", 1, "CUDA error: "},
               {"{}hello_kernel", 1, "hello_kernel.cu:"},
               {"{}vector_add", 1, "vector_add.cu:"},
               {"{}vector_add 0", 2, "Usage"},
               {"{}vector_add 5x", 2, "Usage"},
               {"{}block_sizes 32 1025", 2, "Usage"},
               {"{}peer_copy", 1, "peer_copy.cu:"},
               {"{}peer_bandwidth sideways", 2, "Usage"},
               {"{}peer_bandwidth 1", 2, "Usage"}},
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
  expect_runs({{"{}hello_world", 0, "Hello from the GPU\nHello from the CPU\n"},
               {"{}vector_add", 0, "999 + 1998 = 2997\nElements: 1000, Errors: 0"},
               {"{}vector_add 257", 0, "Elements: 257, Errors: 0"},
               {"{}peer_copy", 0, "Elements: 67108864, Errors: 0"},
               {"{}block_sizes 1 33 1024", 0, "Every sum was right."}});
}

TEST_F(GpuExamples, EveryThreadOfEachGridGetsItsOwnIndex) {
  std::vector<int> expected;
  for (const int threads : {2 * 4, 4 * 4, 2 * 8}) {
    for (int index = 0; index < threads; ++index) expected.push_back(index);
  }
  std::sort(expected.begin(), expected.end());
  const Finished indices = run_example("{}hello_kernel | sed -n 's/.* index //p' | sort -n");
  EXPECT_EQ(trim(indices.out), fmt::format("{}", fmt::join(expected, "\n")));
}

TEST_F(GpuExamples, EachCopyCallDeliversInsideOneGpu) {
  expect_runs({{"{}peer_bandwidth 0 0", 0, "x\nThe largest direct copy took"},
               {"{}peer_bandwidth 0 0 host", 0, "Size(MiB)  PCIe(GB/s)\n"},
               {"{}peer_bandwidth 0 0 direct cudaMemcpyAsync", 0, "Every word arrived."},
               {"{}peer_bandwidth 0 0 direct cudaMemcpyPeer", 0, "Every word arrived."},
               {"{}peer_bandwidth 0 0 direct cudaMemcpy", 0, "Every word arrived."},
               {"CUDA_VISIBLE_DEVICES=0 {}peer_bandwidth", 2, "There is no GPU 1."}});
}

TEST_F(GpuExamples, EachCopyCallDeliversBetweenTwoGpus) {
  if (real_gpu_count() < 2) GTEST_SKIP() << "one GPU";
  expect_runs({{"{}peer_bandwidth", 0, "From GPU 0 to GPU 1"},
               {"{}peer_bandwidth 1 0 cudaMemcpyAsync", 0, "Every word arrived."},
               {"{}peer_bandwidth cudaMemcpyPeer", 0, "Every word arrived."},
               {"{}peer_bandwidth cudaMemcpy", 0, "Every word arrived."}});
}

TEST_F(GpuExamples, HelloNvshmemRunsAlone) {
  if (!is_built("hello_nvshmem")) GTEST_SKIP() << "this build has no NVSHMEM";
  expect_runs({{"{}hello_nvshmem", 0, "Hello from PE 0 of 1"}});
}

TEST_F(GpuExamples, NvshmemProgramsRunUnderMpirunAndCountAnotherPesError) {
  if (!is_built("hello_nvshmem")) GTEST_SKIP() << "this build has no NVSHMEM";
  if (!contains(run_example("mpirun --version").out, "Open MPI")) GTEST_SKIP() << "no Open MPI";
  expect_runs({{"mpirun -n 2 {}hello_nvshmem", 0, "Hello from PE 1 of 2"},
               {"mpirun -n 3 {}nvshmem_put_get", 0, "Total PEs: 3, Errors: 0"},
               {"mpirun -n 3 {}nvshmem_kernel", 0, "Total PEs: 3, Errors: 0"},
               {"mpirun -n 2 {}nvshmem_send_to_all", 0, "Total PEs: 2, Errors: 0"},
               {"mpirun -n 2 {}nvshmem_send_to_all 1", 1, "Total PEs: 2, Errors: 1"}},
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
