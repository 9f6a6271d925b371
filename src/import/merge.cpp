#include "import/merge.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "import/gpu_matcher.hpp"
#include "model/json.hpp"
#include "model/json/fields.hpp"
#include "model/topology.hpp"

namespace gpuvet::importer {
namespace {

/// Of two snapshots, the busier shows the link as it runs. A fault in either one counts.
void merge_state(GpuState& known, const GpuState& more) {
  constexpr int unknown_state = 99;
  GpuState other = more;
  other.gpu = known.gpu;
  if (other.performance_state.value_or(unknown_state) <
      known.performance_state.value_or(unknown_state))
    std::swap(known, other);
  json::fill_unknown(known, other);
  if (other.slowdowns)
    known.slowdowns = known.slowdowns.value_or(0) | (*other.slowdowns & ~slowdown::idle);
  for (const auto count :
       {&ErrorCounts::pcie_replays, &ErrorCounts::ecc_corrected, &ErrorCounts::ecc_uncorrected}) {
    known.errors.*count = std::max(known.errors.*count, other.errors.*count);
  }
}

void merge_gpu(Gpu& known, Gpu more) {
  merge_state(known.state, more.state);
  more.index = known.index;
  more.state = known.state;
  json::fill_unknown(known, more);
  known.repair_pending = std::max(known.repair_pending, more.repair_pending);
  known.repair_failed = std::max(known.repair_failed, more.repair_failed);
  if (more.nvlinks && (!known.nvlinks || active_nvlinks(more) < active_nvlinks(known)))
    known.nvlinks = more.nvlinks;
}

void renumber(Observations& seen, const std::map<int, int>& numbers) {
  const auto one = [&](int& gpu) {
    if (numbers.contains(gpu)) gpu = numbers.at(gpu);
  };
  const auto all = [&](auto& items) {
    for (auto& item : items) std::for_each(item.gpus.begin(), item.gpus.end(), one);
  };
  all(seen.measurements);
  all(seen.proofs);
  all(seen.defects);
  all(seen.failures);
  all(seen.skipped);
  for (GpuState& state : seen.states) one(state.gpu);
  for (Defect& defect : seen.defects) {
    if (defect.bad_memory) one(*defect.bad_memory);
  }
  for (Measurement& measurement : seen.measurements) {
    for (Traffic& traffic : measurement.traffic) one(traffic.gpu);
  }
}

void explain_numbers(Piece& piece, const GpuMatcher::Placement& placement) {
  std::vector<std::string> moves;
  for (const auto& [own, shown] : placement.numbers) {
    if (own != shown) moves.push_back(fmt::format("its {} is GPU {}", own, shown));
  }
  if (!moves.empty()) {
    piece.seen.notes.push_back(
        fmt::format("{} numbers the GPUs differently: {}.", piece.tool, fmt::join(moves, ", ")));
  }
  if (placement.guessed) {
    piece.seen.notes.push_back(
        fmt::format("The GPUs of {} were matched to the rest by number and name alone. CUDA and "
                    "nvidia-smi can number them differently.",
                    piece.tool));
  }
}

/// Pieces that know more about which GPU is which go first.
int precedence(const Piece& piece) {
  if (piece.tool == "gpuvet") return 0;
  const Gpu first = piece.gpus.empty() ? Gpu{} : piece.gpus.begin()->second;
  // nvidia-smi -q does not print its numbers, so those of its other outputs are the surer.
  if (piece.numbering == Numbering::smi) return first.address.empty() ? 1 : 2;
  return first.address.empty() ? 4 : 3;
}

}  // namespace

Evidence merge(std::vector<Piece> pieces) {
  std::stable_sort(pieces.begin(), pieces.end(), [](const Piece& one, const Piece& other) {
    return precedence(one) < precedence(other);
  });
  Evidence evidence;
  if (!pieces.empty()) evidence.machine = pieces.front().machine;
  if (!pieces.empty() && pieces.front().saved) evidence.request = pieces.front().saved->request;
  evidence.request.command = Command::explain;
  GpuMatcher matcher;
  std::map<std::pair<int, int>, PeerFacts> pairs;
  for (Piece& piece : pieces) {
    const GpuMatcher::Placement placement = matcher.place(piece);
    const std::map<int, int>& numbers = placement.numbers;
    json::fill_unknown(evidence.machine, piece.machine);
    for (const auto& [number, gpu] : piece.gpus)
      merge_gpu(matcher.gpus().at(numbers.at(number)), gpu);
    for (const auto& [ends, facts] : piece.pairs) {
      const int from = numbers.at(ends.first);
      const int to = numbers.at(ends.second);
      PeerFacts& known = pairs[{from, to}];
      json::fill_unknown(known, facts);
      known.from = from;
      known.to = to;
    }
    renumber(piece.seen, numbers);
    explain_numbers(piece, placement);
    evidence.seen.append(piece.seen);
  }
  for (auto& entry : matcher.gpus()) evidence.machine.gpus.push_back(std::move(entry.second));
  for (auto& entry : pairs) evidence.machine.peers.push_back(std::move(entry.second));
  return evidence;
}

}  // namespace gpuvet::importer
