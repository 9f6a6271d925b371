#include "evidence.hpp"

namespace gpuvet::judge::test {
namespace {

TEST(JudgePairs, BlamesTheFewestThingsForSlowPairs) {
  expect_scenarios({
      {"healthy bridges", bridged_run(), {}, Verdict::pass, {}},
      {"one direction",
       switched_run(),
       [](Evidence& run) {
         slow_down(run, Check::peer, {1, 0}, 0.4);
       },
       Verdict::fail,
       {"fail peer-slow 1,0"},
       "other direction reaches"},
      {"both directions",
       switched_run(),
       [](Evidence& run) {
         slow_down(run, Check::peer, {1, 0}, 0.4);
         slow_down(run, Check::peer, {0, 1}, 0.4);
       },
       Verdict::fail,
       {"fail peer-slow 0,1"}},
      {"two directions from one GPU",
       switched_run(),
       [](Evidence& run) {
         slow_down(run, Check::peer, {1, 0}, 0.4);
         slow_down(run, Check::peer, {1, 2}, 0.4);
       },
       Verdict::fail,
       {"fail peer-slow 1,0", "fail peer-slow 1,2"}},
      {"one GPU",
       switched_run(),
       [](Evidence& run) { change_pairs_of(run, 5, [](Measurement& each) { each.value *= 0.4; }); },
       Verdict::fail,
       {"fail peer-slow 5"}},
      {"all that one GPU sends",
       switched_run(),
       [](Evidence& run) {
         change_pairs_of(run, 5,
                         [](Measurement& each) { each.value *= each.gpus[0] == 5 ? 0.4 : 1; });
       },
       Verdict::fail,
       {"fail peer-slow 5"}},
      {"two GPUs and a pair",
       switched_run(),
       [](Evidence& run) {
         change_pairs_of(run, 5, [](Measurement& each) { each.value *= 0.4; });
         change_pairs_of(run, 6, [](Measurement& each) { each.value *= 0.4; });
         slow_down(run, Check::peer, {0, 3}, 0.8);
       },
       Verdict::fail,
       {"fail peer-slow 5", "fail peer-slow 6", "warn peer-slow 0,3"}},
      {"every pair",
       switched_run(),
       [](Evidence& run) {
         for (Measurement& each : run.seen.measurements) {
           each.value *= each.gpus.size() == 2 ? 0.4 : 1;
         }
       },
       Verdict::fail,
       {"fail peer-slow"}},
      {"two GPUs of a ring, and not the one between",
       switched_run(),
       [](Evidence& run) {
         std::erase_if(run.seen.measurements, [](const Measurement& each) {
           return std::abs(each.gpus.front() - each.gpus.back()) % 7 > 1;
         });
         change_pairs_of(run, 1, [](Measurement& each) { each.value *= 0.4; });
         change_pairs_of(run, 3, [](Measurement& each) { each.value *= 0.4; });
       },
       Verdict::fail,
       {"fail peer-slow 1", "fail peer-slow 3"}},
      {"PCIe, one way",
       pcie_run(),
       [](Evidence& run) {
         slow_down(run, Check::peer, {1, 0}, 0.4);
       },
       Verdict::fail,
       {"fail peer-slow 1,0"}},
      {"PCIe through the CPU, both ways",
       pcie_run(),
       [](Evidence& run) {
         slow_down(run, Check::peer, {1, 0}, 0.4);
         slow_down(run, Check::peer, {0, 1}, 0.4);
       },
       Verdict::warn,
       {"warn peer-slow 0,1"}},
      {"PCIe under one switch, both ways",
       pcie_run(),
       [](Evidence& run) {
         slow_down(run, Check::peer, {1, 0}, 0.4);
         slow_down(run, Check::peer, {0, 1}, 0.4);
         gpu_of(run, 1).pcie_root = gpu_of(run, 0).pcie_root;
         gpu_of(run, 1).state.pcie_path[1].address = "root0";
       },
       Verdict::fail,
       {"fail peer-slow 0,1"},
       "ACS"},
  });
}

TEST(JudgePairs, FindsDataOnTheWrongWire) {
  expect_scenarios({
      {"by counters",
       switched_run(),
       [](Evidence& run) { change_pairs_of(run, 2, stage); },
       Verdict::fail,
       {"fail peer-wrong-wire 2"},
       "counters show the data on PCIe"},
      {"by rate",
       switched_run(),
       [](Evidence& run) {
         change_pairs_of(run, 2, stage);
         for (Measurement& each : run.seen.measurements) each.traffic.clear();
       },
       Verdict::fail,
       {"fail peer-wrong-wire 2"},
       "no counters"},
      {"by rate, with one pair slower still",
       switched_run(),
       [](Evidence& run) {
         change_pairs_of(run, 2, stage);
         for (Measurement& each : run.seen.measurements) each.traffic.clear();
         slow_down(run, Check::peer, {2, 4}, 0.25);
         slow_down(run, Check::peer, {4, 2}, 0.25);
       },
       Verdict::fail,
       {"fail peer-wrong-wire 2"}},
      {"one slow direction is not staging",
       switched_run(),
       [](Evidence& run) {
         slow_down(run, Check::peer, {1, 0}, 0.1);
         for (Measurement& each : run.seen.measurements) each.traffic.clear();
       },
       Verdict::fail,
       {"fail peer-slow 1,0"}},
      {"beside a slow PCIe pair of the bridge's other card",
       bridged_run(),
       [](Evidence& run) {
         change_pairs_of(run, 3, [](Measurement& each) {
           if (has(each.gpus, 2)) stage(each);
         });
         slow_down(run, Check::peer, {2, 1}, 0.4);
       },
       Verdict::fail,
       {"fail peer-slow 2,1", "fail peer-wrong-wire 2,3"}},
      {"beside an unrelated slow pair",
       switched_run(),
       [](Evidence& run) {
         change_pairs_of(run, 2, stage);
         slow_down(run, Check::peer, {4, 5}, 0.4);
       },
       Verdict::fail,
       {"fail peer-slow 4,5", "fail peer-wrong-wire 2"}},
  });
}

TEST(JudgePairs, TellsLinksDownFromLinksAbsent) {
  expect_scenarios({
      {"on a switch",
       switched_run(),
       [](Evidence& run) {
         drop_nvlinks(run, 5, 2);
         change_pairs_of(run, 5, [](Measurement& each) { each.value *= 0.6; });
       },
       Verdict::fail,
       {"fail nvlink-down 5"},
       "16 of its 18"},
      {"during the run",
       switched_run(),
       [](Evidence& run) { state_of(run, 5, Moment::after).active_nvlinks = 17; },
       Verdict::fail,
       {"fail nvlink-down 5"}},
      {"and one direction slow as well",
       switched_run(),
       [](Evidence& run) {
         drop_nvlinks(run, 5, 2);
         slow_down(run, Check::peer, {5, 1}, 0.4);
       },
       Verdict::fail,
       {"fail nvlink-down 5", "fail peer-slow 5,1"}},
      {"on two bridges",
       bridged_run(),
       [](Evidence& run) {
         for (const int gpu : {0, 1, 2, 3}) drop_nvlinks(run, gpu, gpu < 2 ? 4 : 1);
       },
       Verdict::fail,
       {"fail nvlink-down 0,1", "fail nvlink-down 2,3"}},
      {"a card with no bridge",
       imported("H100 PCIe", 2),
       [](Evidence& run) {
         for (Gpu& gpu : run.machine.gpus) gpu.nvlinks.emplace(18);
       },
       Verdict::warn,
       {"warn nvlink-down 0,1"},
       "Only you can tell"},
      {"a lone module",
       switched_run(1),
       [](Evidence& run) { drop_nvlinks(run, 0, 18); },
       Verdict::pass,
       {}},
      {"a mesh names the common GPU",
       imported("V100-SXM2", 8),
       [](Evidence& run) {
         for (Gpu& gpu : run.machine.gpus) {
           gpu.nvlinks.emplace(6, NvLink{.active = true, .far_end = LinkEnd::gpu});
         }
         drop_nvlinks(run, 5, 2);
         drop_nvlinks(run, 1, 1);
         drop_nvlinks(run, 4, 1);
       },
       Verdict::fail,
       {"fail nvlink-down 5"},
       "far ends are on GPUs 1,4"},
      {"a topology matrix alone",
       imported("", 8),
       [](Evidence& run) {
         run.machine.peers = switched_run().machine.peers;
         for (PeerFacts& facts : run.machine.peers) {
           facts.label = facts.from == 3 || facts.to == 3 ? "NV16" : "NV18";
         }
       },
       Verdict::fail,
       {"fail nvlink-down 3"}},
  });
}

TEST(JudgePairs, AllowsForWiringThatImportedFiguresDoNotShow) {
  expect_scenarios({
      {"a staged rate on modules",
       imported("H100", 2, {figure(Metric::peer, {0, 1}, 37)}),
       {},
       Verdict::fail,
       {"fail peer-wrong-wire 0,1"}},
      {"a board of four",
       imported("H100", 4, {figure(Metric::peer, {0, 1}, 131)}),
       {},
       Verdict::pass,
       {}},
      {"that rate among eight",
       imported("H100", 8, {figure(Metric::peer, {0, 1}, 131)}),
       {},
       Verdict::fail,
       {"fail peer-slow 0,1"}},
      {"that rate beside a full one",
       imported("H100", 4, {figure(Metric::peer, {0, 1}, 131), figure(Metric::peer, {0, 2}, 370)}),
       {},
       Verdict::fail,
       {"fail peer-slow 0,1"}},
      {"that rate on two",
       imported("H100", 2, {figure(Metric::peer, {0, 1}, 131)}),
       {},
       Verdict::warn,
       {"warn peer-slow 0,1"}},
      {"a mesh",
       imported("V100-SXM2", 8,
                {figure(Metric::peer, {0, 1}, 24), figure(Metric::peer, {0, 3}, 48),
                 figure(Metric::peer, {0, 5}, 9.8)}),
       {},
       Verdict::pass,
       {}},
      {"bridged and not",
       imported("A100 PCIe", 4,
                {figure(Metric::peer, {0, 1}, 270), figure(Metric::peer, {0, 2}, 21)}),
       {},
       Verdict::pass,
       {}},
      {"unchecked GeForce",
       imported("4090", 2, {figure(Metric::peer, {0, 1}, 26)}),
       {},
       Verdict::warn,
       {"warn peer-unverified 0,1"}},
      {"a two-way figure given as one-way",
       imported("H100", 2, {figure(Metric::peer, {0, 1}, 742)}),
       {},
       Verdict::incomplete,
       {}},
  });
}

TEST(JudgePairs, ReportsWhatTurnsPeerAccessOff) {
  expect_scenarios({
      {"refused on NVLink",
       switched_run(),
       [](Evidence& run) {
         for (PeerFacts& facts : run.machine.peers) facts.access = facts.from != 6 && facts.to != 6;
       },
       Verdict::warn,
       {"warn no-peer-access 6"}},
      {"a variable",
       switched_run(),
       [](Evidence& run) { run.machine.environment["NCCL_P2P_DISABLE"] = "1"; },
       Verdict::warn,
       {"warn peer-disabled"}},
      {"a variable that is off",
       switched_run(),
       [](Evidence& run) { run.machine.environment["NCCL_P2P_DISABLE"] = "0"; },
       Verdict::pass,
       {}},
      {"an IOMMU that does no harm",
       pcie_run(),
       [](Evidence& run) { gpu_of(run, 0).iommu = Iommu::translating; },
       Verdict::pass,
       {},
       "IOMMU"},
      {"staging is faster",
       pcie_run(),
       [](Evidence& run) {
         slow_down(run, Check::peer, {0, 1}, 0.72);
         run.seen.measurements.push_back(figure(Metric::staged, {0, 1}, 24.5));
       },
       Verdict::pass,
       {},
       "direct path is the slower"},
  });
}

}  // namespace
}  // namespace gpuvet::judge::test
