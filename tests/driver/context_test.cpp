#include "driver/context.hpp"

#include <gtest/gtest.h>

#include "sim/simulator.hpp"

namespace gpuvet::test {
namespace {

int registrations_to_pin_on(const std::string& machine) {
  driver::Platform platform = sim::simulated_platform({machine});
  int registrations = 0;
  platform.cuda.mem_host_register.function = [&](auto...) {
    ++registrations;
    return cu::error::not_supported;
  };
  platform.cuda.init(0).check(-1);
  cu::Device device = 0;
  platform.cuda.device_get(&device, 0).check(0);
  const std::atomic<bool> abandoned = false;
  driver::Context context(platform, device, 0, abandoned);
  EXPECT_TRUE(static_cast<bool>(context.pin(kib(64), true)));
  return registrations;
}

TEST(HostMemory, IsNotRegisteredWhereThatWouldLeaveItPageable) {
  EXPECT_EQ(registrations_to_pin_on("h100-vm"), 1);
  EXPECT_EQ(registrations_to_pin_on(GPUVET_TEST_DATA "/machines/nvl72.json"), 0);
}

}  // namespace
}  // namespace gpuvet::test
