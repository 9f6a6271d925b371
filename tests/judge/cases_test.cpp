// The public reports of tests/data/cases.json, and the pages that describe the judge.

#include <fmt/format.h>

#include <fstream>

#include "evidence.hpp"
#include "logs/reader.hpp"
#include "model/json.hpp"
#include "model/json/fields.hpp"
#include "model/json/tree.hpp"
#include "model/tables/codes.hpp"
#include "model/values/text.hpp"

namespace gpuvet::judge::test {
namespace {

using Json = json::Tree;

std::string read_data(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(GPUVET_TEST_DATA "/" + path).rdbuf();
  return text.str();
}

Json gpu_of_case(const Json& report, int index) {
  Json gpu{{"index", index}, {"name", report["gpu"]}};
  gpu.merge_patch(report.value("each", Json::object()));
  gpu.merge_patch(
      report.value("some", Json::object()).value(std::to_string(index), Json::object()));
  const Json links = report.value("nvlinks", Json::object());
  if (!has(links.value("gpus", Json{index}), index)) return gpu;
  for (int link = 0; link < links.value("count", 0); ++link) {
    gpu["nvlinks"].push_back({{"index", link}, {"active", !has(links["inactive"], link)}});
  }
  return gpu;
}

Evidence evidence_of_case(const Json& report) {
  const int count = report["count"];
  Json machine = report.value("machine", Json::object());
  for (int gpu = 0; gpu < count; ++gpu) machine["gpus"].push_back(gpu_of_case(report, gpu));
  Evidence evidence = imported("", 0);
  json::read(machine.dump(), evidence.machine);
  json::read(report.dump(), evidence.seen);

  const Json routes = report.value("routes", Json::object());
  for (int from = 0; from < count; ++from) {
    if (report.contains("pcie")) {
      const PcieLink link{report["pcie"][0], report["pcie"][1]};
      evidence.seen.states.push_back({.gpu = from, .moment = Moment::host_load, .pcie = link});
    }
    for (int to = 0; to < count; ++to) {
      const std::string pair = fmt::format("{}-{}", std::min(from, to), std::max(from, to));
      PeerFacts facts{.from = from, .to = to, .label = routes.value(pair, routes.value("*", ""))};
      if (report.contains("access")) facts.access = report["access"].get<bool>();
      if (from != to) evidence.machine.peers.push_back(facts);
    }
  }
  for (const Json& line : report.value("log", Json::array())) {
    evidence.seen.log_events.push_back(logs::event_in(line.get<std::string>()));
  }
  return evidence;
}

/// The findings' own causes, worst first, and then their other causes.
bool among_first_three(const Report& report, const std::string& cause) {
  std::vector<std::string> offered;
  offered.reserve(report.findings.size());
  for (const Finding& finding : report.findings) offered.push_back(finding.cause);
  for (const Finding& finding : report.findings) {
    offered.insert(offered.end(), finding.other_causes.begin(), finding.other_causes.end());
  }
  offered.resize(3);
  return std::any_of(offered.begin(), offered.end(),
                     [&](const std::string& text) { return contains(text, cause); });
}

TEST(JudgeCases, EachGetsItsVerdictAndTheAccuracyPageHasTheCounts) {
  const std::string page = read_data("../../docs/accuracy.md");
  const auto expect_listed = [&](const std::string& text) {
    EXPECT_TRUE(contains(page, text)) << text;
  };
  const Json cases = json::parse_tree(read_data("cases.json"))["cases"];
  std::map<std::string, std::map<Verdict, int>> verdicts;
  int confirmed = 0;
  int offered = 0;
  for (const Json& each : cases) {
    const std::string id = each["id"];
    SCOPED_TRACE(id);
    if (each.contains("unusable")) expect_listed(id);
    if (each.contains("unusable")) continue;
    const Report report = assess(evidence_of_case(each));
    const std::string label = each["label"];
    ++verdicts[label][report.verdict];

    EXPECT_EQ(name_of(report.verdict), each.value("verdict", "")) << report.summary;
    EXPECT_FALSE(label == "sound" && report.verdict == Verdict::fail);
    EXPECT_FALSE(label == "sick" && report.verdict == Verdict::pass);
    const auto wanted = [&](const Finding& finding) {
      return name_of(finding.code) == each.value("finding", "");
    };
    EXPECT_TRUE(!each.contains("finding") ||
                std::any_of(report.findings.begin(), report.findings.end(), wanted));

    const std::string cause = each.value("cause", "");
    if (cause.empty() || cause == "no fault") continue;
    ++confirmed;
    if (among_first_three(report, cause)) {
      ++offered;
    } else {
      expect_listed(id);
    }
  }
  for (auto& [label, counts] : verdicts) {
    expect_listed(fmt::format("| {} | {} | {} | {} | {} |", label, counts[Verdict::pass],
                              counts[Verdict::warn], counts[Verdict::incomplete],
                              counts[Verdict::fail]));
  }
  expect_listed(fmt::format("{} public reports", cases.size()));
  expect_listed(fmt::format("{} of {}", offered, confirmed));
}

TEST(JudgeDocs, TheFindingsPageHasAnEntryForEveryCode) {
  const std::string page = read_data("../../docs/findings.md");
  std::vector<std::string_view> entries;
  for (const std::string_view line : split(page, '\n')) {
    if (line.starts_with("### ")) entries.push_back(line.substr(4));
  }
  EXPECT_THAT(entries, testing::UnorderedElementsAreArray(names_of(Code{})));
}

}  // namespace
}  // namespace gpuvet::judge::test
