#include <gmock/gmock.h>

#include "expect/grading.hpp"

namespace gpuvet::expect {
namespace {

Machine board_of(const std::string& name, int adapters = 0) {
  Machine machine;
  for (int gpu = 0; gpu < 8; ++gpu) machine.gpus.push_back({.index = gpu, .name = name});
  for (int nic = 0; nic < adapters; ++nic)
    machine.nics.push_back(
        {.name = std::to_string(nic), .state = PortState::active, .rate_gbps = 400});
  return machine;
}

Measurement collective(Metric metric, Bytes size, std::string algorithm) {
  Measurement figure{.metric = metric, .bytes = size};
  figure.algorithm = std::move(algorithm);
  return figure;
}

double healthy_rate(const Machine& machine, const Measurement& figure) {
  return expected_rate(machine, {}, figure).value_or(Expectation{}).healthy.gbps;
}

TEST(Collectives, ExpectWhatSoundMachinesPublish) {
  struct Published {
    const char* gpu;
    Measurement figure;
    double gbps;
  };
  for (const Published& each : std::vector<Published>{
           {"NVIDIA A100-SXM4-80GB", collective(Metric::allreduce, gib(8), "ring"), 235},
           {"NVIDIA H100 80GB HBM3", collective(Metric::allreduce, gib(8), "ring"), 367},
           {"NVIDIA H100 80GB HBM3", collective(Metric::allreduce, gib(8), "nvls"), 480},
           {"NVIDIA H100 80GB HBM3", collective(Metric::allgather, gib(8), ""), 361},
           {"NVIDIA H200", collective(Metric::allreduce, mib(64), "nvls"), 347},
           {"NVIDIA H200", collective(Metric::allreduce, mib(256), "nvls"), 436},
           {"NVIDIA B200", collective(Metric::allreduce, gib(16), "nvls"), 838},
           {"NVIDIA B200", collective(Metric::allreduce, gib(1), "nvls"), 723}}) {
    EXPECT_NEAR(healthy_rate(board_of(each.gpu), each.figure), each.gbps, each.gbps * 0.03)
        << each.gpu;
  }
}

TEST(Collectives, AFigureWithNoAlgorithmMayBeOfEither) {
  const Machine machine = board_of("NVIDIA H100 80GB HBM3");
  const Overrides none;
  const auto status_at = [&](double gbps, const char* algorithm) {
    Measurement figure = collective(Metric::allreduce, gib(8), algorithm);
    figure.value = gbps;
    return grade(RateModel(machine, {}, none), figure).status;
  };
  EXPECT_EQ(status_at(260, ""), Status::warn);
  EXPECT_EQ(status_at(365, ""), Status::pass);
  EXPECT_EQ(status_at(478, ""), Status::pass);
  EXPECT_EQ(status_at(365, "nvls"), Status::warn);
}

TEST(Collectives, AcrossNodesTheAdaptersSetTheRate) {
  Measurement figure = collective(Metric::allreduce, gib(16), "");
  figure.nodes = 4;
  const std::string h100 = "NVIDIA H100 80GB HBM3";
  EXPECT_EQ(healthy_rate(board_of(h100), figure), 0);
  EXPECT_NEAR(healthy_rate(board_of(h100, 2), figure), 90, 1);
  EXPECT_NEAR(healthy_rate(board_of(h100, 8), figure), 358, 2);
  // Ports beyond one a GPU serve storage.
  EXPECT_EQ(healthy_rate(board_of(h100, 10), figure), healthy_rate(board_of(h100, 8), figure));
  figure.metric = Metric::alltoall;
  EXPECT_NEAR(healthy_rate(board_of(h100, 8), figure), 45.0 * 4 / 3, 1);
}

}  // namespace
}  // namespace gpuvet::expect
