#include <fmt/format.h>

#include "model/values/text.hpp"
#include "render/groups.hpp"
#include "render/sections/sections.hpp"

namespace gpuvet::render {
namespace {

struct Statement {
  Cell mark;
  std::string what;
  std::vector<int> gpus;
};

std::string failure_phrase(const Failure& failure) {
  if (failure.kind == FailureKind::hang) return "did not finish";
  if (failure.kind == FailureKind::crash) return "crashed";
  if (failure.kind != FailureKind::error) return "could not run";
  return fmt::format("error {}{}", failure.code,
                     failure.call.empty() ? "" : " from " + failure.call);
}

std::vector<Statement> statements(const Observations& seen, Check check) {
  std::vector<Statement> all;
  for (const Proof& proof : seen.proofs) {
    if (proof.check == check) all.push_back({status_cell(Status::pass), proof.what, proof.gpus});
  }
  for (const Defect& defect : seen.defects) {
    if (defect.check != check) continue;
    all.push_back({status_cell(Status::fail),
                   joined({joined(defect.nics), defect.step, "wrong data"}, ": "), defect.gpus});
  }
  // Whether a step that stopped is the machine's fault is for the findings to say.
  for (const Failure& failure : seen.failures) {
    if (failure.check != check || failure.step.empty() || failure.kind == FailureKind::message)
      continue;
    all.push_back(
        {{"STOP", Tone::bad}, failure.step + ": " + failure_phrase(failure), failure.gpus});
  }
  return all;
}

}  // namespace

void add_proofs(Page& page, const Report& report, Check check) {
  const auto key = [](const Statement& each) { return std::pair(each.mark.text, each.what); };
  for (const auto& alike : grouped(statements(report.seen, check), key)) {
    std::vector<int> gpus;
    for (const Statement& each : alike) gpus.insert(gpus.end(), each.gpus.begin(), each.gpus.end());
    const Statement& first = alike.front();
    const bool named = !gpus.empty() && report.machine.gpus.size() != 1;
    page.add(Outcome{first.mark, first.what + (named ? " (" + gpus_phrase(gpus) + ")" : "")});
  }
}

}  // namespace gpuvet::render
