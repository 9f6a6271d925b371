#pragma once

// How much a shortfall weighs. `fail` means that no healthy machine looks like this, and `warn` is
// for what is real but may be meant. Rules say what was missed, and only this says how badly.

#include "model/report.hpp"

namespace gpuvet::expect {

/// A rate passes from this share of its wire's, or of the one in an --expect file.
constexpr double pass_share = 0.85;
/// It fails under this share of its wire's.
constexpr double fail_share = 0.60;
/// A steady rate passes from this share of its siblings'.
constexpr double steady_pass_share = 0.92;
/// It fails under this share of theirs.
constexpr double steady_fail_share = 0.75;
/// Beside fewer siblings than this, only a gap that would fail counts.
constexpr std::size_t fewest_siblings = 3;
/// Arithmetic, and a collective over NVLink, fail under this share of their model's rate. A locked
/// clock or a library's settings can cost less than that.
constexpr double model_fail_share = 0.5;
/// gpuvet's own RDMA rates pass from this share of the line rate, and between nodes from this share
/// of other pairs' rates. Pairs that work at once slow each other where the fabric is shared.
constexpr double rdma_pass_share = 0.7;
/// Secondary figures vary widely on healthy machines, so they warn only under this share.
constexpr double secondary_warn_share = 0.15;
/// No machine is built to leave a link less than this share of its own rate.
constexpr double crawling_share = 0.1;

struct Shortfall {
  Reference reference = Reference::wire;
  std::optional<double> share;  ///< of the reference, for a rate; a fact is simply missed
  /// A healthy machine can look like this: by its design, by a setting, by the GPU's place, or
  /// because it is a virtual machine whose identical GPUs all agree and which cannot see their
  /// wiring.
  bool may_be_meant = false;
  /// The link is under `crawling_share`, and no mode explains it.
  bool crawls = false;
};

/// `info` for a rate that is high enough.
constexpr Severity severity_of(const Shortfall& shortfall) {
  const bool steady = shortfall.reference == Reference::siblings;
  if (shortfall.share >= (steady ? steady_pass_share : pass_share)) return Severity::info;
  if (shortfall.reference == Reference::expect || shortfall.crawls) return Severity::fail;
  const bool mild = shortfall.share >= (steady ? steady_fail_share : fail_share);
  return shortfall.may_be_meant || mild ? Severity::warn : Severity::fail;
}

constexpr Status status_of(Severity severity) {
  if (severity == Severity::info) return Status::pass;
  return severity == Severity::warn ? Status::warn : Status::fail;
}

/// p2pBandwidthLatencyTest times five short copies. On healthy machines its figures differ by over
/// a tenth, and its copy inside a GPU stays well short of HBM's rate (NVIDIA/cuda-samples issues
/// 449 and 311). So they get the wider margins.
inline bool is_rough(const Measurement& figure) { return figure.tool == "p2pBandwidthLatencyTest"; }

/// For errors that are corrected. A short run can meet a few of them together.
inline bool too_many(std::uint64_t count, double allowed_a_minute, Seconds watched) {
  constexpr double few = 10;
  return static_cast<double>(count) >=
         std::max(few, allowed_a_minute * (watched / std::chrono::minutes(1)));
}

/// Whether a share of the healthy rate is one that all identical GPUs agree on, given the best of
/// theirs.
constexpr bool all_agree(double share, double best_share) {
  return best_share < pass_share && share >= best_share * steady_fail_share;
}

}  // namespace gpuvet::expect
