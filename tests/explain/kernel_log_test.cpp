#include "explain/answers.hpp"

namespace gpuvet::explain_tests {
namespace {

TEST(KernelLog, OneEventIsOneFindingWithItsCountAndTimes) {
  const std::string log = fixture("kernel.log");
  EXPECT_EQ(answer({"-"}, log), "fail gpu-error:");
  // A bug report holds the same lines again, with the kernel's stamps and without.
  const std::string journal = "Jan 31 12:09:00 node-a kernel: " + log.substr(log.rfind("NVRM"));
  EXPECT_THAT(said(log + log + journal),
              testing::AllOf(HasSubstr("It has 2 such lines"),
                             HasSubstr("at Jan 31 12:00:01 and last at Jan 31 12:09:00"),
                             HasSubstr("Xid 13, Xid 154, Xid 45"), HasSubstr("asks for a reboot")));
  EXPECT_EQ(answer({"-"}, log + fixture("smi-q.txt")), "fail gpu-error:0");
}

TEST(KernelLog, TheWorstLineWinsInAnyOrder) {
  std::vector<std::string> lines{
      "nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 12028, Non-fatal, Link 3 egress error\n",
      "nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 20034, Fatal, Link 3 LTSSM Fault Up\n",
      "nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 20034, Severity 1 Engine instance 3\n"};
  do {
    const std::string log = lines[0] + lines[1] + lines[2];
    EXPECT_EQ(answer({"-"}, log), "fail nvlink-errors:") << log;
  } while (std::ranges::next_permutation(lines).found);
}

TEST(KernelLog, ALinesOwnWordsDecide) {
  const std::string asks =
      "NVRM: Xid (PCI:0000:1b:00): 154, GPU recovery action changed from 0x0 (None) to 0x1 (GPU "
      "Reset Required)\n";
  const std::string ends =
      "NVRM: Xid (PCI:0000:1b:00): 154, GPU recovery action changed from 0x1 (GPU Reset Required) "
      "to 0x0 (None)\n";
  const std::string fatal =
      "pcieport 0000:00:01.0: AER: Uncorrected (Fatal) error received: 0000:00:01.0\n";
  const std::vector<std::pair<std::string, const char*>> cases{
      {"NVRM: Xid (PCI:0000:1b:00): 45, pid=7, Ch 00000008 caused by previous Xid 48\n",
       "fail memory-ecc:"},
      {asks, "fail needs-reset:"},
      {asks + ends, "incomplete"},
      {asks + ends + asks, "fail needs-reset:"},
      {fatal, "warn pcie-errors:"},
      {fatal + "nvidia 0000:1b:00.0: AER: can't recover (no error_detected callback)\n",
       "fail pcie-errors:"},
      {fatal + "NVRM: GPU 0000:1b:00.0: GPU has fallen off the bus.\n", "fail gpu-lost:"},
      {"DMAR: [DMA Write NO_PASID] Request device [1b:00.0] fault addr 0x1000\n",
       "warn iommu-fault:"},
      {"NVRM: BAR1 is 0M @ 0x0 (PCI:0000:1b:00.0)\n", "fail gpu-missing:"},
      {"NVRM: GPU 0000:1b:00.0: RmInitAdapter failed! (0x62:0x40:1860)\n", "fail gpu-missing:"},
      {"[ERROR] [tid 7] detected NVSwitch fatal error 20034 on fid 0 on NVSwitch pci bus id "
       "00000000:05:00.0\n",
       "fail nvlink-errors:"},
      {"[ERROR] [tid 7] detected NVSwitch non-fatal error 12028 on fid 0 on NVSwitch pci bus id "
       "00000000:05:00.0\n",
       "warn nvlink-errors:"}};
  for (const auto& [log, expected] : cases) EXPECT_EQ(answer({"-"}, log), expected) << log;
}

TEST(KernelLog, AMessageOverSeveralLinesKeepsItsGpu) {
  const std::string log =
      "[   50.100000] NVRM: The NVIDIA GPU 0000:9b:00.0\n   NVRM: (PCI ID: 10de:2330) installed in "
      "this system has\n"
      "   NVRM: fallen off the bus and is not responding to commands.\n";
  EXPECT_EQ(answer({"-"}, log + fixture("smi-q.txt")), "fail gpu-lost:1");
}

TEST(Gzip, EveryStreamIsReadAndTheLimitHoldsAfterwards) {
  const std::string packed = fixture("kernel.log.gz");
  const auto evidence = [](const std::string& bytes) {
    return explain({"-", "--json"}, bytes).report().findings.at(0).evidence;
  };
  EXPECT_EQ(evidence(packed), evidence(fixture("kernel.log")));
  EXPECT_THAT(answer({"-"}, packed.substr(0, packed.size() - 9)), HasSubstr("damaged or cut off"));
  std::string many;
  for (std::size_t size = 0; size <= importer::most_input.count; size += 500) many += packed;
  ASSERT_LT(many.size(), importer::most_input.count);
  EXPECT_THAT(answer({"-"}, many), HasSubstr("over the limit of 64 MiB"));
}

}  // namespace
}  // namespace gpuvet::explain_tests
