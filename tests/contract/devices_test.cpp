#include "contract/contract.hpp"
#include "model/values/text.hpp"

namespace gpuvet::lab {
namespace {

TEST_P(Contract, AnOrdinalBeyondTheCountIsRefused) {
  cu::Device device = 0;
  EXPECT_EQ(cuda.device_get(&device, gpus - 1).code, 0);
  EXPECT_EQ(cuda.device_get(&device, gpus).code, cu::error::invalid_device);
}

TEST_P(Contract, ErrorsHaveNamesAndUnknownOnesHaveNone) {
  const char* name = nullptr;
  must(cuda.get_error_name(cu::error::illegal_address, &name));
  EXPECT_STREQ(name, "CUDA_ERROR_ILLEGAL_ADDRESS");
  EXPECT_EQ(cuda.get_error_name(123456, &name).code, cu::error::invalid_value);
  EXPECT_EQ(name, nullptr);
}

TEST_P(Contract, TheLaunchLimitsAreThoseOfEveryCurrentGpu) {
  std::vector<int> limits;
  for (int which = cu::attribute::max_threads_per_block; which < cu::attribute::max_grid_x + 3;
       ++which) {
    must(cuda.device_get_attribute(&limits.emplace_back(), which, 0));
  }
  EXPECT_EQ(limits, (std::vector{1024, 1024, 1024, 64, 0x7FFFFFFF, 65535, 65535}));
}

TEST_P(Contract, EachThreadHasItsOwnCurrentContext) {
  const Seat seat(platform, 0);
  std::size_t available = 0;
  std::size_t total = 0;
  int elsewhere = 0;
  const std::function<void()> job = [&] { elsewhere = cuda.mem_get_info(&available, &total).code; };
  platform.host->run_together({&job, 1});
  EXPECT_EQ(elsewhere, cu::error::invalid_context);
  EXPECT_EQ(cuda.mem_get_info(&available, &total).code, 0);
  must(cuda.ctx_set_current(nullptr));
  EXPECT_EQ(cuda.mem_get_info(&available, &total).code, cu::error::invalid_context);
}

TEST_P(NvmlContract, AUuidLeadsToTheSameGpuAsInCuda) {
  for (int device = 0; device < gpus; ++device) {
    nvml::PciInfo pci{};
    must(platform.nvml.get_pci_info(nvml_handle(platform, device), &pci));
    EXPECT_THAT(lower_case(pci.bus_id.data()),
                testing::EndsWith(lower_case(bus_id_of(platform, device))));
  }
}

TEST_P(NvmlContract, AShortBufferAndABadIndexAreRefused) {
  std::array<char, 96> text{};
  nvml::Device device = nvml_handle(platform, 0);
  EXPECT_EQ(platform.nvml.get_uuid(device, text.data(), 8).code, nvml::error::insufficient_size);
  unsigned count = 0;
  must(platform.nvml.get_count(&count));
  EXPECT_EQ(platform.nvml.get_handle_by_index(count, &device).code, nvml::error::invalid_argument);
}

TEST_P(NvmlContract, PcieCountersFollowHostCopiesAndNotLocalOnes) {
  if (!field_of(platform, nvml_handle(platform, 0), nvml::field::pcie_bytes_sent)) {
    GTEST_SKIP() << "this GPU has no PCIe byte counters";
  }
  const Seat seat(platform, 0);
  const Bytes size = seat.scaled(mib(256));
  const Buffer host = seat.pinned(size);
  const Buffer one = seat.zeros(size);
  const Buffer other = seat.zeros(size);
  const auto per_byte = [&](unsigned field, const Buffer& to, const Buffer& from) {
    const auto work = [&] {
      seat.copy(to, from);
      seat.wait();
    };
    return rise_of(platform, 0, field, 0, work) / mib(256).real();
  };
  EXPECT_NEAR(per_byte(nvml::field::pcie_bytes_received, one, host), 1.15, 0.17);
  EXPECT_NEAR(per_byte(nvml::field::pcie_bytes_sent, host, one), 1.15, 0.17);
  EXPECT_LT(per_byte(nvml::field::pcie_bytes_sent, other, one), 0.05);
}

}  // namespace
}  // namespace gpuvet::lab
