#include "judge/errors.hpp"
#include "judge/rules.hpp"
#include "judge/wording.hpp"

namespace gpuvet::judge {
namespace {

/// NVSHMEM runs on all the GPUs at once, so a GPU or a path that is dead stops it too.
bool has_hardware_cause(const Inquiry& inquiry, const Failure& failure) {
  constexpr std::array fatal{Code::gpu_lost, Code::hang, Code::gpu_error, Code::memory_ecc};
  const bool waited = failure.kind == FailureKind::hang;
  if (waited && (inquiry.found(Code::hang) || inquiry.found(Code::peer_data_corrupt) ||
                 inquiry.found(Code::pe_data_corrupt) || inquiry.found(Code::gpu_lost))) {
    return true;
  }
  return failure.kind != FailureKind::crash &&
         std::any_of(fatal.begin(), fatal.end(),
                     [&](Code code) { return inquiry.found(code, failure.gpus, Severity::fail); });
}

Cause unexplained_death(const Failure& failure) {
  if (is_slow_start(failure)) return advice("pe-slow-start");
  if (failure.kind == FailureKind::hang) {
    return advice("pe-waited");
  }
  if (killed_from_outside(failure)) {
    return advice("killed-from-outside", Confidence::likely);
  }
  return advice("pe-ended");
}

}  // namespace

void find_pe_failures(Inquiry& inquiry) {
  std::set<std::vector<int>> reported;
  for (const Failure& failure : inquiry.seen().failures) {
    if (!struck_a_pe(failure) || inquiry.explained(Code::pe_failed, failure.gpus) ||
        has_hardware_cause(inquiry, failure) || !reported.insert(failure.pes).second) {
      continue;
    }
    const auto logged = read_error(failure.message);
    const Signature* known = logged ? logged->signature : nullptr;
    if (known == nullptr && failure.kind == FailureKind::error)
      known = find_cuda_error(failure.code);
    Finding finding = with_causes(
        {.severity = Severity::fail, .gpus = failure.gpus, .evidence = state_failure(failure)},
        {known != nullptr ? cause_of(*known, Confidence::likely) : unexplained_death(failure)});
    finding.pes = failure.pes;
    constexpr std::array limits{Code::out_of_memory, Code::gpu_busy, Code::no_kernel_image,
                                Code::unsupported};
    if (killed_from_outside(failure) || is_slow_start(failure) ||
        (known != nullptr && (known->of_installation || has(limits, known->code)))) {
      inquiry.add_obstacle(Code::pe_failed, std::move(finding));
    } else {
      inquiry.add(Code::pe_failed, std::move(finding));
    }
  }
}

}  // namespace gpuvet::judge
