#include <fstream>

#include "live/reports.hpp"
#include "model/json.hpp"

namespace gpuvet::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

TEST(BadOptions, ExitTwoWithOneLineThatNamesTheCause) {
  constexpr std::array<std::pair<const char*, const char*>, 31> cases{{
      {"--duration 1m", "needs --level deep"},
      {"--only burn-in", "needs --level deep"},
      {"bandwidth --sizes 1G:1M", "runs backwards"},
      {"bandwidth --sizes lots", "'lots' is not a size"},
      {"bandwidth --simulate h100-vm --sizes 100G", "needs 100 GiB on GPU 0"},
      {"bandwidth --path ethernet", "unknown path 'ethernet'"},
      {"bandwidth --repeat 0", "--repeat"},
      {"bandwidth --simulate hgx-h100 --devices 0-2", "one GPU or two"},
      {"--simulate hgx-h100 --devices 9", "no GPU '9'; this machine has 8 GPUs (0-7)"},
      {"--simulate hgx-h100 --devices 1,2,1", "named twice"},
      {"--devices 0,,1", "empty item"},
      {"--only speed", "unknown check 'speed'; choose from driver, launch"},
      {"--only memory --skip memory", "both --only and --skip"},
      {"--skip driver", "cannot be skipped"},
      {"--level max", "unknown level"},
      {"--time-limit soon", "not a time"},
      {"--fault busy:gpu=0", "needs --simulate"},
      {"--simulate nothing", "nothing"},
      {"--simulate rtx4090-pair --fault nvlink-down:gpu=0,links=1", "NVLink"},
      {"--expect /no/such/file", "No such file"},
      {"--output /no/such/folder/report.json", "No such file"},
      {"--output report.docx", "must end in"},
      {"--levl quick", "unknown option '--levl'; `gpuvet check --help`"},
      {"--simulate hgx-h100 topo", "'topo' is a command, and goes first"},
      {"check quick", "'quick' belongs to no option"},
      {"chekc", "unknown command 'chekc'"},
      {"hello --simulate h100-vm --block 64,32", "allows 1024 threads a block"},
      {"hello --simulate h100-vm --block 1,1,65", "at most 64 in z"},
      {"hello --simulate h100-vm --grid 1,70000", "at most 65535 in y"},
      {"hello vecadd --grid 2", "belongs to"},
      {"--only \x1b[2J\n", "\\x1b[2J"},
  }};
  for (const auto& [line, cause] : cases) {
    const Finished run = run_gpuvet(line);
    EXPECT_EQ(run.status, 2) << line;
    EXPECT_THAT(run.err, HasSubstr(cause)) << line;
    EXPECT_EQ(std::count(run.err.begin(), run.err.end(), '\n'), 1) << run.err;
    EXPECT_EQ(run.out, "") << line;
  }
}

TEST(Help, ListsCommandsAndOptions) {
  EXPECT_THAT(run_gpuvet("--help").out, HasSubstr("bandwidth"));
  EXPECT_THAT(run_gpuvet("help bandwidth").out, HasSubstr("--sizes"));
  EXPECT_THAT(run_gpuvet("--version").out, HasSubstr(GPUVET_VERSION));
}

TEST(AWarning, ExitsZeroUnlessStrict) {
  const std::string line = "--simulate h100-vm --fault host-slow:gpu=0,factor=0.75";
  EXPECT_EQ(run_gpuvet(line).status, 0);
  EXPECT_EQ(run_gpuvet(line + " --strict").status, 1);
}

TEST(ATerminal, GetsColourAndProgressAndAPipeGetsNeither) {
  const auto on_terminal = [](const std::string& no_color) {
    return run_program({words("--simulate h100-vm"), {"TERM=xterm", no_color}, "", "gpuvet", true})
        .out;
  };
  EXPECT_THAT(on_terminal("NO_COLOR"), HasSubstr("\x1b["));
  EXPECT_THAT(on_terminal("NO_COLOR"), HasSubstr("%  GPU 0: vecadd"));
  EXPECT_THAT(on_terminal("NO_COLOR=1"), Not(HasSubstr("\x1b")));
  const Finished piped = run_gpuvet("--simulate h100-vm");
  EXPECT_THAT(piped.out, Not(HasSubstr("\x1b")));
  EXPECT_EQ(piped.err, "");
  EXPECT_THAT(piped.out.substr(piped.out.rfind('\n', piped.out.size() - 2)), HasSubstr("PASS"));
}

TEST(OutputFiles, HoldTheReportAndReplaceOldOnesWhole) {
  const ScratchFolder folder;
  std::ofstream(folder.path("a.json")) << "old";
  const Finished run =
      run_gpuvet(fmt::format("--simulate h100-vm --verbose --output {} --output {}",
                             folder.path("a.json"), folder.path("a.txt")));
  EXPECT_EQ(report_from_json(contents_of(folder.path("a.json"))).verdict, Verdict::pass);
  EXPECT_EQ(contents_of(folder.path("a.txt")), run.out);
  EXPECT_EQ(run_gpuvet("--simulate h100-vm --devices 4 --output " + folder.path("a.txt")).status,
            2);
  EXPECT_EQ(contents_of(folder.path("a.txt")), run.out);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 2);
}

Finished bandwidth(std::string_view options) {
  return run_gpuvet(fmt::format("bandwidth --sizes 1M,16M --simulate {}", options));
}

TEST(Bandwidth, SetsTheDirectRateBesideBothStagedOnes) {
  if (!every_seed) GTEST_SKIP() << "other tests run the same code";
  const Report report = bandwidth("hgx-h100 --json --repeat 2").report();
  for (const Metric metric : {Metric::peer, Metric::staged, Metric::staged_serial}) {
    // Two sizes twice, and once the way back.
    EXPECT_EQ(measured(report, metric).size(), metric == Metric::staged_serial ? 4U : 5U);
  }
  EXPECT_EQ(measured(report, Metric::peer).back().wire, Wire::nvlink);
  EXPECT_GT(measured(report, Metric::staged).back().value,
            1.3 * measured(report, Metric::staged_serial).back().value);
  EXPECT_EQ(report.verdict, Verdict::pass);
}

TEST(Bandwidth, TheUsualSizesGiveWhatAFullSizeMachineGives) {
  const Report usual = run_gpuvet("bandwidth --simulate hgx-h100 --path direct --json").report();
  const Report named = bandwidth("hgx-h100 --path direct --json").report();
  const auto all = measured(usual, Metric::peer);
  ASSERT_EQ(all.size(), 12U);
  EXPECT_EQ(all.back().bytes, gib(1));
  EXPECT_EQ(usual.machine.scale, 1U);
  EXPECT_EQ(usual.machine.gpu(0).memory, named.machine.gpu(0).memory);
  for (const Measurement& figure : measured(named, Metric::peer)) {
    const auto same = std::ranges::find(all, figure.bytes, &Measurement::bytes);
    ASSERT_NE(same, all.end());
    EXPECT_NEAR(same->value, figure.value, 0.02 * figure.value);
  }
}

TEST(Bandwidth, WithoutPeerAccessSaysWhyAndStillMeasuresPcie) {
  for (const auto& [path, status] : {std::pair("", 0), std::pair("--path direct", 3)}) {
    const Finished run = bandwidth(fmt::format("rtx4090-pair --json {}", path));
    EXPECT_EQ(run.status, status);
    EXPECT_THAT(run.report().seen.skipped.at(0).reason, HasSubstr("no peer access"));
    EXPECT_THAT(measured(run.report(), Metric::peer), IsEmpty());
    EXPECT_EQ(measured(run.report(), Metric::staged).size(), 3U);
  }
}

TEST(Bandwidth, RefusesTheNvlinkPathWhereThereIsNone) {
  const Finished one = bandwidth("h100-vm --path nvlink");
  EXPECT_EQ(one.status, 3);
  EXPECT_THAT(one.out, HasSubstr("needs two GPUs"));
  EXPECT_EQ(bandwidth("a100-pcie-bridged --path nvlink --devices 1,2").status, 3);
  EXPECT_EQ(bandwidth("a100-pcie-bridged --path nvlink --devices 2,3").status, 0);
}

TEST(Bandwidth, OnOneGpuTakesTheHostAndPciePathsOrTwoContexts) {
  EXPECT_THAT(bandwidth("h100-vm --json").report().request.paths,
              testing::ElementsAre(Path::host, Path::pcie));
  EXPECT_THAT(bandwidth("h100-vm --devices 0,0").out, HasSubstr("inside one GPU"));
}

TEST(Topo, ShowsEachPairsRouteAndRate) {
  const Finished run = run_gpuvet("topo --simulate dgx1-v100");
  EXPECT_EQ(run.status, 0);
  for (const char* cell : {"NV1", "24.0", "NV2", "48.0", "SYS"})
    EXPECT_THAT(run.out, HasSubstr(cell));
}

}  // namespace
}  // namespace gpuvet::test
