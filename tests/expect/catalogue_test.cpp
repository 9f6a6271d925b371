#include "expect/catalogue.hpp"

#include <gmock/gmock.h>

#include "model/embedded.hpp"
#include "model/values/text.hpp"

namespace gpuvet::expect {
namespace {

std::string name_found(const std::optional<Match>& match) {
  return match ? match->model->name : "";
}

TEST(Catalogue, ReadsNamesAsDriversPrintThemAndPeopleTypeThem) {
  const std::vector<std::pair<std::string, std::string>> spellings{
      {"h100", "H100 SXM 80GB"},
      {"8xH100", "H100 SXM 80GB"},
      {"NVIDIA H100 80GB HBM3", "H100 SXM 80GB"},
      {"h100nvl", "H100 NVL 94GB"},
      {"H100-PCIe", "H100 PCIe 80GB"},
      {"A100-SXM4-40GB", "A100 SXM4 40GB"},
      {"NVIDIA A100 80GB PCIe", "A100 PCIe 80GB"},
      {"NVIDIA A100-SXM4-80GB MIG 3g.40gb", "A100 SXM4 80GB"},
      {"Tesla V100-SXM2-16GB", "V100 SXM2 16GB"},
      {"Tesla V100S-PCIE-32GB", "V100S PCIe 32GB"},
      {"NVIDIA H20-3e", "H20 141GB"},
      {"NVIDIA GH200 480GB", "GH200 96GB"},
      {"NVIDIA GH200 144G HBM3e", "GH200 144GB"},
      {"a10", "A10"},
      {"NVIDIA A10G", "A10G"},
      {"l40s", "L40S"},
      {"4090", "GeForce RTX 4090"},
      {"RTX3080Ti", "GeForce RTX 3080 Ti"},
      {"NVIDIA GeForce RTX 4070 Ti SUPER", "GeForce RTX 4070 Ti SUPER"},
      {"rtxa6000", "RTX A6000"},
      {"Quadro RTX 6000", "Quadro RTX 6000"},
      {"NVIDIA RTX 6000 Ada Generation", "RTX 6000 Ada"},
      {"NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition",
       "RTX PRO 6000 Blackwell Workstation"},
      {"NVIDIA GeForce RTX 4090 Laptop GPU", "GeForce RTX 4090 Laptop"},
      {"GeForce RTX 2080 with Max-Q Design", "GeForce RTX 2080 Laptop"},
      {"NVIDIA GeForce RTX 3050 6GB Laptop GPU", "GeForce RTX 3050 6GB Laptop"},
      {"NVIDIA RTX PRO 5000 Blackwell Generation Laptop GPU", "RTX PRO 5000 Blackwell Laptop"},
      {"NVIDIA GB10", "GB10"},
      {"GeForce RTX 3050 Ti", ""},
      {"Quadro P6000", ""},
      {"NVIDIA T400", "T400 2GB"},
      {"NVIDIA RTX A1000", "RTX A1000"},
      {"TITAN V", ""},
      {"NVIDIA", ""},
      {"", ""}};
  for (const auto& [typed, name] : spellings)
    EXPECT_EQ(name_found(find_model(typed)), name) << typed;
}

TEST(Catalogue, EveryRowIsWholeAndIsFoundByItsOwnName) {
  ASSERT_GT(all_models().size(), 90U);
  for (const Model& model : all_models()) {
    SCOPED_TRACE(model.name);
    EXPECT_EQ(name_found(find_model(model.name)), model.name);
    EXPECT_TRUE(model.memory_gb > 0 && model.memory_rate.gbps > 0 && model.pcie.lanes > 0 &&
                !model.device_ids.empty());
    EXPECT_EQ(model.nvlinks > 0, model.nvlink_rate.gbps > 0 && model.nvlink_generation > 0);
    for (const std::string_view source : split(model.source, ','))
      EXPECT_TRUE(
          contains(catalogue_files().front().bytes, '"' + std::string(trim(source)) + "\": \""));
    const Architecture& sm = architecture_of(model);
    EXPECT_TRUE(sm.capability >= 60 && sm.fp32 >= 128);
    EXPECT_TRUE(model.boost_mhz == 0 || (sm.graphics && !model.laptop));
    EXPECT_EQ(model.recalled, contains(model.source, "recalled"));
  }
}

TEST(Catalogue, TheDeviceIdOutranksTheNameAndMemoryPicksAVariant) {
  Gpu gpu{.name = "NVIDIA A100"};
  gpu.memory = mib(40960);
  EXPECT_EQ(name_found(find_model(gpu)), "A100 SXM4 40GB");
  gpu.device_id = 0x2331;
  EXPECT_EQ(name_found(find_model(gpu)), "H100 PCIe 80GB");
  gpu = {.name = "NVIDIA A16", .device_id = 0x25b6};
  EXPECT_EQ(name_found(find_model(gpu)), "A16");
  gpu = {.name = "NVIDIA H100", .device_id = 0x2338};
  EXPECT_EQ(name_found(find_model(gpu)), "");
}

TEST(Catalogue, SaysWhichVariantItAssumed) {
  EXPECT_EQ(describe_assumption("h100", find_model("h100").value()),
            "'h100' was taken for H100 SXM 80GB; it also fits H100 PCIe 80GB, H100 NVL 94GB, H100 "
            "SXM 94GB and H100 SXM 64GB");
  EXPECT_EQ(describe_assumption("4090", find_model("4090").value()), "");
}

}  // namespace
}  // namespace gpuvet::expect
