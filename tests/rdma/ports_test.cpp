#include <arpa/inet.h>
#include <gmock/gmock.h>

#include "comm/rdma/verbs/gid.hpp"
#include "live/reports.hpp"
#include "model/rdma.hpp"

namespace gpuvet::test {
namespace {

rdma::GidEntry gid_of(const char* address, int roce_version) {
  rdma::GidEntry gid{.roce_version = roce_version};
  EXPECT_EQ(inet_pton(AF_INET6, address, gid.address.data()), 1) << address;
  return gid;
}

TEST(RoceGid, IsTheOneThatNcclTakes) {
  const std::vector table{
      gid_of("fe80::1", 1),         gid_of("fe80::1", 2), gid_of("::ffff:10.0.0.7", 1),
      gid_of("::ffff:10.0.0.7", 2), gid_of("::", 0),      gid_of("::ffff:10.9.0.7", 2),
      gid_of("fd00:1::7", 2)};
  const auto chosen = [&](const NcclSettings& settings) {
    return rdma::choose_gid(table, settings);
  };
  EXPECT_EQ(chosen({}), 3);
  EXPECT_EQ(chosen({{"NCCL_IB_GID_INDEX", "1"}}), 1);
  EXPECT_EQ(chosen({{"NCCL_IB_GID_INDEX", "-1"}}), 3);
  EXPECT_EQ(chosen({{"NCCL_IB_ROCE_VERSION_NUM", "1"}}), 2);
  EXPECT_EQ(chosen({{"NCCL_IB_ADDR_RANGE", "10.8.0.0/15"}}), 5);
  EXPECT_EQ(chosen({{"NCCL_IB_ADDR_RANGE", "10.9.0.0/99"}}), 3);
  EXPECT_EQ(chosen({{"NCCL_IB_ADDR_FAMILY", "AF_INET6"}}), 6);
  EXPECT_EQ(rdma::choose_gid(std::span(table).first(2), {}), 0);
  EXPECT_EQ(rdma::choose_gid({}, {}), 0);
}

TEST(NcclIbHca, SelectsPortsAsNcclDoes) {
  const auto selected = [](std::string_view list) {
    std::string ports;
    for (const char* port : {"mlx5_1", "mlx5_10", "mlx5_2", "mlx5_2:2"})
      ports += is_selected_by(list, port) ? 'y' : 'n';
    return ports;
  };
  EXPECT_EQ(selected(""), "yyyy");
  EXPECT_EQ(selected("mlx5_1"), "yynn");
  EXPECT_EQ(selected("=mlx5_1"), "ynnn");
  EXPECT_EQ(selected("^=mlx5_1,mlx5_2:2"), "nyyn");
  EXPECT_EQ(selected("mlx5_2:1,"), "nnyn");
}

TEST(RdmaPorts, EachTakesItsOwnGpuAndOneForStorageTakesHostMemory) {
  Machine machine = run_gpuvet("topo --json --simulate hgx-b200").report().machine;
  const auto chosen = [&](const std::vector<int>& gpus) {
    std::vector<std::string> all;
    for (const RdmaPort& port : rdma_ports(machine, gpus))
      all.push_back(fmt::format("{}:{}", port.name, port.gpu.value_or(-1)));
    return all;
  };
  EXPECT_THAT(chosen({2, 5}), testing::ElementsAre("mlx5_2:2", "mlx5_5:5"));
  std::ranges::find(machine.nics, "mlx5_8", &Nic::name)->state = PortState::active;
  EXPECT_THAT(chosen({2}), testing::ElementsAre("mlx5_8:-1", "mlx5_2:2"));
}

}  // namespace
}  // namespace gpuvet::test
