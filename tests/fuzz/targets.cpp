#include "fuzz/targets.hpp"

#include <cmath>
#include <cstdlib>

#include "fleet/node_selection.hpp"
#include "import/merge.hpp"
#include "import/text/clean_up.hpp"
#include "import/text/documents.hpp"
#include "import/text/words.hpp"
#include "import/typed_figures.hpp"
#include "judge/errors.hpp"
#include "judge/judge.hpp"
#include "model/json.hpp"
#include "model/redaction.hpp"
#include "model/values/usage_error.hpp"
#include "render/formats/csv.hpp"
#include "render/formats/html.hpp"
#include "render/formats/markdown.hpp"
#include "render/formats/prometheus.hpp"
#include "render/formats/text.hpp"

namespace gpuvet::fuzz {
namespace {

using importer::Pieces;

void ensure(bool met, const char* what) {
  if (!met) throw std::logic_error(what);
}

/// What the judge relies on, whatever the input was.
void check_evidence(const Evidence& evidence) {
  const Machine& machine = evidence.machine;
  ensure(std::adjacent_find(machine.gpus.begin(), machine.gpus.end(),
                            [](const Gpu& one, const Gpu& next) {
                              return one.index >= next.index;
                            }) == machine.gpus.end(),
         "GPUs rise by index");
  for (const PeerFacts& facts : machine.peers) {
    ensure(facts.from != facts.to && machine.find_pair(facts.from, facts.to) == &facts,
           "pairs are in order");
  }
  for (const Measurement& each : evidence.seen.measurements) {
    ensure(!each.verified, "an imported figure is speed only");
    ensure(std::isfinite(each.value) && each.value >= 0, "a figure is a number");
    for (const int gpu : each.gpus) ensure(machine.find(gpu) != nullptr, "a figure's GPUs exist");
  }
}

template <void (*Read)(std::string_view, Pieces&)>
void text_format(std::string_view bytes) {
  Pieces pieces;
  Read(importer::bare_lines(importer::plain_lines(bytes)), pieces);
  check_evidence(importer::merge(std::move(pieces.all())));
}

void nvbandwidth_json(std::string_view lines, Pieces& pieces) {
  importer::without_documents(lines, [&](const importer::Document& document) {
    return importer::read_nvbandwidth_json(document, pieces);
  });
}

void error_log(std::string_view bytes) {
  Pieces pieces;
  const std::string plain = importer::plain_lines(importer::decoded(bytes));
  const std::string bare = importer::bare_lines(plain);
  importer::Account account;
  importer::Ledger ledger(plain, bare, account);
  importer::read_error_log(ledger, pieces);
  ledger.close();
  const Report report = judge::assess(importer::merge(std::move(pieces.all())));
  ensure(report.seen.log_events.empty() || !report.findings.empty(), "a known error has a finding");
}

void check_report(const Report& report) {
  ensure(!contains(render::text(report), "\x1b"), "text stays text");
  report_to_json(report);
}

template <void (*Read)(std::string_view, Pieces&)>
void judged_format(std::string_view bytes) {
  Pieces pieces;
  const std::string lines = importer::bare_lines(importer::plain_lines(bytes));
  Read(lines, pieces);
  Evidence evidence = importer::merge(std::move(pieces.all()));
  check_evidence(evidence);
  check_report(judge::assess(std::move(evidence)));
}

void saved_report(std::string_view bytes) {
  Pieces pieces;
  if (!importer::read_saved_report({std::string(bytes)}, pieces)) return;
  check_report(*pieces.all().front().saved);
  check_report(judge::assess(importer::merge(std::move(pieces.all()))));
}

void check_every_format(Report report) {
  check_report(report);
  std::string all = render::html(report) + render::markdown(report) + render::prometheus(report);
  render::write_csv(report, [&](std::string_view piece) { all += piece; });
  ensure(!contains(all, "\x1b"), "text stays text");
  redact(report);
}

void many_nodes(std::string_view bytes) {
  const Report report = report_from_json(bytes);
  check_every_format(report);
  fleet::FleetEvidence evidence =
      fleet::select_nodes(fleet::split_by_node({"a.json", 1, report}), {{"n1"}});
  evidence.baseline = report.nodes;
  const Report whole = fleet::assess(std::move(evidence), false);
  ensure(
      whole.verdict == Verdict::fail || report.fleet.lost_nodes.empty() || !whole.findings.empty(),
      "a lost node is not forgotten");
  check_every_format(whole);
}

/// A line each for --measured, --pcie and --topo.
void typed_figures(std::string_view bytes) {
  importer::TypedMachine typed{.gpu_name = "h100",
                               .figures = importer::parse_measured(importer::take_line(bytes))};
  if (!bytes.empty()) typed.pcie = importer::parse_pcie(importer::take_line(bytes));
  if (!bytes.empty()) typed.route_label = importer::parse_route_label(bytes);
  check_evidence(importer::typed_evidence(typed));
}

void everything(std::string_view bytes) {
  check_report(judge::assess(importer::read({{"input", std::string(bytes)}}).evidence));
}

}  // namespace

std::span<const Target> targets() {
  static constexpr std::array all{
      Target{"nvbandwidth.txt", text_format<importer::read_nvbandwidth_text>},
      Target{"nvbandwidth.json", text_format<nvbandwidth_json>},
      Target{"p2p.txt", text_format<importer::read_p2p_test>},
      Target{"bandwidth-test.txt", text_format<importer::read_bandwidth_test>},
      Target{"peer-bandwidth.txt", text_format<importer::read_peer_bandwidth>},
      Target{"nccl.log", text_format<importer::read_nccl_tests>},
      Target{"smi-q.txt", text_format<importer::read_smi_query>},
      Target{"smi-topo.txt", text_format<importer::read_smi_topo>},
      Target{"smi-nvlink.txt", text_format<importer::read_smi_nvlink>},
      Target{"smi-table.txt", judged_format<importer::read_smi_table>},
      Target{"smi-q.xml", judged_format<importer::read_smi_xml>},
      Target{"smi-query.csv", judged_format<importer::read_smi_csv>},
      Target{"smi-p2p.txt", judged_format<importer::read_smi_p2p>},
      Target{"smi-nvlink-errors.txt", judged_format<importer::read_smi_nvlink_errors>},
      Target{"lspci.txt", judged_format<importer::read_lspci>},
      Target{"dcgm-diag.txt", judged_format<importer::read_dcgm_diag>},
      Target{"gpu-burn.txt", judged_format<importer::read_gpu_burn>},
      Target{"simple-p2p.txt", judged_format<importer::read_simple_p2p>},
      Target{"ibstat.txt", judged_format<importer::read_ibstat>},
      Target{"perftest.txt", judged_format<importer::read_perftest>},
      Target{"nvshmem-perftest.txt", judged_format<importer::read_nvshmem_perftest>},
      Target{"nccl-nodes.log", judged_format<importer::read_nccl_tests>},
      Target{"bus-table.txt", judged_format<importer::read_nccl_tests>},
      Target{"watchdog.log", error_log},
      Target{"kernel.log", error_log},
      Target{"kernel.log.gz", everything},
      Target{"figures.txt", typed_figures},
      Target{"errors.log", error_log},
      Target{"report.json", saved_report},
      Target{"fleet.json", many_nodes},
      Target{"everything", everything}};
  return all;
}

}  // namespace gpuvet::fuzz

/// libFuzzer's way in. tests/fuzz/run names the target in GPUVET_FUZZ_TARGET.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const auto run = [] {
    const char* name = std::getenv("GPUVET_FUZZ_TARGET");
    for (const auto& target : gpuvet::fuzz::targets()) {
      if (name != nullptr && target.name == name) return target.run;
    }
    throw std::invalid_argument("GPUVET_FUZZ_TARGET names no target");
  }();
  try {
    run({data, size});
  } catch (const gpuvet::UsageError&) {
    // A refusal is a right answer.
  }
  return 0;
}
