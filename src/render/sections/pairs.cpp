#include "render/sections/pairs.hpp"

#include <fmt/format.h>

#include <set>

#include "model/values/text.hpp"
#include "render/groups.hpp"
#include "render/matrix.hpp"
#include "render/sections/sections.hpp"

namespace gpuvet::render {
namespace {

Pair pair_of(const std::vector<int>& gpus) { return {gpus.at(0), gpus.at(1)}; }

PairMark rate_mark(const Measurement& measurement, bool stand_in) {
  const std::string value = figure(measurement.value);
  if (measurement.status == Status::fail)
    return {"[" + value + "]", "X", Tone::bad, "[n] fails", "X fails"};
  if (measurement.status == Status::warn)
    return {"*" + value + "*", "!", Tone::warning, "*n* warns", "! warns"};
  if (stand_in)
    return {"(" + value + ")", "h", Tone::faint, "(n) through the host", "h through the host"};
  if (measurement.status == Status::pass) return {value + " ", ".", Tone::plain, "", ". passes"};
  return {value + " ", "?", Tone::plain, "", "? not judged"};
}

/// Steps that gave no figure. They hide a figure from another step, which would look reassuring.
PairMarks broken_pairs(const Observations& seen) {
  PairMarks marks;
  const auto of_peer_copy = [](const auto& each) {
    return each.check == Check::peer && is_pair(each.gpus);
  };
  for (const Failure* failure : those(seen.failures, of_peer_copy)) {
    marks[pair_of(failure->gpus)] =
        failure->kind == FailureKind::hang
            ? PairMark{"[HANG]", "H", Tone::bad, "[HANG] did not finish", "H did not finish"}
            : PairMark{"[ERR]", "E", Tone::bad, "[ERR] stopped by an error",
                       "E stopped by an error"};
  }
  for (const Defect* defect : those(seen.defects, of_peer_copy)) {
    marks[pair_of(defect->gpus)] = {"[BAD]", "B", Tone::bad, "[BAD] wrong data", "B wrong data"};
  }
  return marks;
}

void add_marks(PairMarks& marks, Figures figures, bool stand_in) {
  std::stable_sort(
      figures.begin(), figures.end(),
      [](const Measurement* one, const Measurement* other) { return one->status > other->status; });
  for (const Measurement* each : figures) {
    const auto [place, fresh] = marks.try_emplace(pair_of(each->gpus), rate_mark(*each, stand_in));
    if (fresh) place->second.measurement = each;
  }
}

void add_pair_matrix(Page& page, const std::string& title, const PairMarks& marks) {
  std::set<int> named;
  for (const auto& [pair, mark] : marks) named.insert({pair.first, pair.second});
  if (named.size() > most_gpus_in_matrix) return;
  const std::vector<int> gpus(named.begin(), named.end());
  std::set<std::string> legend;
  bool dense = false;
  const auto cell = [&](int from, int to) -> Cell {
    if (from == to) return {dense ? "\\" : "- ", Tone::faint};
    const auto found = marks.find({from, to});
    const PairMark mark =
        found != marks.end()
            ? found->second
            : PairMark{"", "", Tone::plain, "blank: not measured", "blank: not measured"};
    legend.insert(dense ? mark.sign_legend : mark.legend);
    return {dense ? mark.sign : mark.text, mark.tone};
  };
  Table table = matrix(gpus, cell);
  if (table.width() > page.width()) {
    dense = true;
    legend.clear();
    table = dense_matrix(gpus, cell);
  }
  page.gap();
  page.hanging({}, 2,
               page.title(title + (dense ? ": row to column" : ": GB/s from row to column")));
  page.table(table);
  const std::string key = joined({legend.begin(), legend.end()}, "; ");
  if (!key.empty()) page.footnote(key);
}

}  // namespace

void add_wires(Page& page, const Figures& figures) {
  Figures direct;
  std::copy_if(figures.begin(), figures.end(), std::back_inserter(direct),
               [](const Measurement* each) {
                 return each->metric == Metric::peer && each->gpus.size() == 2;
               });
  Figures witnesses;
  for (const Figures& pair : grouped(direct, [](const Measurement* each) { return each->gpus; })) {
    witnesses.push_back(best_witness(pair));
  }
  for (const Figures& alike :
       grouped(witnesses, [](const Measurement* each) { return wire_evidence(*each); })) {
    std::vector<std::string> pairs;
    for (const Measurement* each : alike) pairs.push_back(ends_phrase(each->gpus, true));
    page.hanging(
        {"  Wire:"}, 8,
        {fmt::format("{} for {}", wire_evidence(*alike.front()),
                     pairs.size() > 4 ? counted(pairs.size(), "pair") : "GPU " + joined(pairs))});
  }
}

std::vector<PairMatrix> pair_matrices(const Report& report, const Figures& figures) {
  std::vector<PairMatrix> matrices;
  Figures rates;
  Figures staged;
  for (const Measurement* each : figures) {
    if (!is_between_gpus(*each) || is_latency(each->metric)) continue;
    rates.push_back(each);
    if (each->metric == Metric::staged) staged.push_back(each);
  }
  // After the first matrix, another is worth its room only when it shows a new odd pair.
  std::set<Pair> shown;
  bool first = true;
  for (const Figures& series :
       grouped(rates, [](const Measurement* each) { return series_name(*each); })) {
    bool is_new = first;
    for (const Measurement* each : series) {
      if (is_odd(*each)) is_new = shown.insert(pair_of(each->gpus)).second || is_new;
    }
    if (!is_new) continue;
    PairMarks marks = first ? broken_pairs(report.seen) : PairMarks{};
    add_marks(marks, series, false);
    if (series.front()->metric == Metric::peer) {
      Figures without_access;
      std::copy_if(staged.begin(), staged.end(), std::back_inserter(without_access),
                   [&](const Measurement* each) {
                     const PeerFacts* facts =
                         report.machine.find_pair(each->gpus[0], each->gpus[1]);
                     return facts != nullptr && facts->access == false;
                   });
      add_marks(marks, without_access, true);
    }
    if (marks.size() > 1) matrices.push_back({series_name(*series.front()), std::move(marks)});
    first = false;
  }
  return matrices;
}

void add_pairs(Page& page, const Report& report, const Figures& figures) {
  for (const PairMatrix& each : pair_matrices(report, figures))
    add_pair_matrix(page, each.title, each.marks);
  add_wires(page, figures);
}

}  // namespace gpuvet::render
