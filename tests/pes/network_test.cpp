#include <gmock/gmock.h>

#include <csignal>

#include "comm/pes/messages.hpp"
#include "comm/pes/nvshmem/environment.hpp"
#include "comm/pes/nvshmem/processes.hpp"
#include "pes/mishaps.hpp"
#include "support/program.hpp"

namespace gpuvet::test {
namespace {

/// PE 1 of two, whose partner would be on another node.
pes::Answers lone_pe_answers(pes::Mishap mishap) {
  const std::string program =
      std::filesystem::path(pes::installed_program()).replace_filename("gpuvet-stand-in-pe");
  std::vector<std::unique_ptr<process::Helper>> alone;
  alone.push_back(
      pes::start_pe({program, process::current_environment()}, {.gpus = std::vector<Gpu>(2)}, 1));
  EXPECT_FALSE(alone.front()->poll());
  const auto team = pes::team_of(process::HelperGroup(std::move(alone)), {});
  return team->run({{{.value = static_cast<int>(mishap)}}}).front();
}

TEST(PeOnANetwork, RepliesWithItsAnswersOrWithHowItEnded) {
  const auto failure_after = [](pes::Mishap mishap) {
    try {
      lone_pe_answers(mishap);
    } catch (const pes::PeError& error) {
      return error.failure;
    }
    return Failure{};
  };
  EXPECT_EQ(lone_pe_answers(pes::Mishap::none).size(), 1U);
  EXPECT_EQ(failure_after(pes::Mishap::killed).code, SIGKILL);
  EXPECT_EQ(failure_after(pes::Mishap::reports).call, "cuStreamQuery");
  EXPECT_THAT(failure_after(pes::Mishap::exits).message, testing::HasSubstr("cuMemCreate failed"));
}

TEST(PeOnANetwork, NeedsAPortThatItsVerbsTakeOrATransportThatIsNamed) {
  struct Files final : driver::Host {
    std::optional<std::string> read(const std::string& path) override {
      return path.ends_with("state") ? state : link_layer;
    }
    std::vector<std::string> list(const std::string& /*path*/) override { return entries; }
    std::optional<std::string> resolve(const std::string& /*path*/) override { return {}; }
    std::optional<std::string> environment(const std::string& /*name*/) override { return {}; }
    bool bind_to_cpus(const std::vector<int>& /*cpus*/) override { return false; }
    Seconds now() override { return {}; }
    bool wait_until(const std::function<bool()>& /*done*/, Seconds /*timeout*/) override {
      return false;
    }
    void run_together(std::span<const std::function<void()>> /*jobs*/) override {}

    std::vector<std::string> entries;
    std::string link_layer = "InfiniBand\n";
    std::string state = "4: ACTIVE\n";
  } host;
  EXPECT_THAT(pes::network_obstacle({}, host), testing::HasSubstr("no RDMA device"));
  EXPECT_EQ(pes::network_obstacle({{"NVSHMEM_REMOTE_TRANSPORT", "libfabric"}}, host), "");
  host.entries = {"1"};
  EXPECT_EQ(pes::network_obstacle({}, host), "");
  EXPECT_THAT(pes::network_obstacle({{"NVSHMEM_REMOTE_TRANSPORT", "none"}}, host),
              testing::HasSubstr("is none"));
  host.link_layer = "Unknown\n";
  EXPECT_THAT(pes::network_obstacle({}, host), testing::HasSubstr("On EFA"));
  host.link_layer = "Ethernet\n";
  host.state = "1: DOWN\n";
  EXPECT_THAT(pes::network_obstacle({}, host), testing::HasSubstr("an active"));
}

TEST(PeOnANetwork, KeepsTheSitesNetworkSettings) {
  const process::Environment kept =
      pes::network_environment({{"NVSHMEM_HCA_LIST", "mlx5_0"}, {"NVSHMEM_BOOTSTRAP", "PMI"}});
  EXPECT_EQ(kept.at("NVSHMEM_HCA_LIST"), "mlx5_0");
  EXPECT_FALSE(kept.contains("NVSHMEM_BOOTSTRAP"));
}

}  // namespace
}  // namespace gpuvet::test
