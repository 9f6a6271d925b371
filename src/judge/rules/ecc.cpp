#include "judge/errors.hpp"
#include "judge/rules.hpp"
#include "judge/wording.hpp"

namespace gpuvet::judge {
namespace {

std::optional<Finding> judge_ecc(const Inquiry& inquiry, const Gpu& gpu) {
  // Spare rows are few, and a healthy GPU uses next to none in its life.
  constexpr int many_rows = 8;
  const double many_corrections =
      100 * std::max(1.0, inquiry.watched(gpu.index) / std::chrono::minutes(1));
  const auto finding = [&](Severity severity, const std::string& evidence, int xid) {
    return with_causes({.severity = severity, .gpus = {gpu.index}, .evidence = evidence},
                       {cause_of(*find_xid(xid), Confidence::confirmed)});
  };
  if (gpu.repair_failed == true) {
    return finding(Severity::fail, "A bad row of its memory could not be replaced.", 64);
  }
  if (const auto rise = inquiry.rise(gpu.index, &ErrorCounts::ecc_uncorrected); rise > 0) {
    return finding(Severity::fail,
                   counted(rise, "uncorrectable ECC error") + " struck during the run.", 48);
  }
  if (const auto count = gpu.state.errors.ecc_uncorrected.value_or(0); count > 0) {
    return finding(
        Severity::warn,
        "It has had " + counted(count, "uncorrectable ECC error") + " since the driver loaded.",
        48);
  }
  if (const auto rise = inquiry.rise(gpu.index, &ErrorCounts::ecc_corrected); rise > 0) {
    return finding(static_cast<double>(rise) >= many_corrections ? Severity::warn : Severity::info,
                   "ECC corrected " + counted(rise, "error") + " during the run.", 92);
  }
  if (gpu.remapped_rows >= many_rows) {
    return finding(
        Severity::warn,
        fmt::format("{} rows of its memory have been replaced.", gpu.remapped_rows.value_or(0)),
        92);
  }
  return std::nullopt;
}

}  // namespace

void find_memory_errors(Inquiry& inquiry) {
  for (const Profile* profile : inquiry.checked()) {
    const Gpu& gpu = *profile->gpu;
    const auto finding = judge_ecc(inquiry, gpu);
    if (finding && !inquiry.found(Code::memory_ecc, gpu.index, finding->severity)) {
      inquiry.add(Code::memory_ecc, *finding);
    }
    if (gpu.repair_pending != true || inquiry.found(Code::memory_ecc, gpu.index, Severity::fail) ||
        inquiry.found(Code::memory_repair_pending, gpu.index)) {
      continue;
    }
    inquiry.add(
        Code::memory_repair_pending,
        with_causes({.severity = Severity::warn,
                     .gpus = {gpu.index},
                     .evidence = "The driver reports a pending row remap or page retirement."},
                    {cause_of(*find_xid(63), Confidence::confirmed)}));
  }
}

}  // namespace gpuvet::judge
