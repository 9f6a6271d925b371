#include "judge/errors.hpp"
#include "judge/nccl_transport.hpp"
#include "judge/rules.hpp"
#include "judge/setup.hpp"

namespace gpuvet::judge {
namespace {

/// NCCL runs on all the GPUs at once, so a GPU or a path that is dead stops it too.
bool hardware_explains(const Inquiry& inquiry, const Failure& failure) {
  constexpr std::array fatal{Code::gpu_lost, Code::hang, Code::gpu_error, Code::memory_ecc};
  return failure.kind != FailureKind::crash && std::ranges::any_of(fatal, [&](Code code) {
           return inquiry.found(code, failure.gpus, Severity::fail);
         });
}

struct RankDiagnosis {
  bool fault = false;  ///< of the machine; anything else only stands in the way of a verdict
  std::vector<Cause> causes;
};

RankDiagnosis diagnose_rank(const Inquiry& inquiry, const Failure& failure) {
  if (failure.hurried) {
    return {false, {advice("nccl-no-time", Confidence::likely)}};
  }
  if (killed_from_outside(failure)) {
    return {false, {advice("killed-from-outside", Confidence::likely)}};
  }
  const auto logged = read_error(failure.message);
  const Signature* known = logged ? logged->signature : nullptr;
  if (known == nullptr && failure.kind == FailureKind::error) known = find_cuda_error(failure.code);
  if (known != nullptr) {
    return {known->severity == Severity::fail && !known->of_installation &&
                !has(std::array{Code::driver_mismatch, Code::no_kernel_image}, known->code),
            {cause_of(*known, Confidence::likely)}};
  }
  const bool started = std::ranges::any_of(inquiry.seen().nccl, &NcclSetup::started);
  if (failure.kind != FailureKind::hang) {
    return {started && failure.kind == FailureKind::crash && failure.code != 0,
            {advice("nccl-stopped")}};
  }
  if (!started) {
    return {false, {advice("nccl-slow-start")}};
  }
  if (failure.ranks.size() == 1) {
    return {true, {advice("rank-stuck", Confidence::likely)}};
  }
  return {true, broken_path_causes(inquiry, failure.gpus.front(), failure.gpus.back())};
}

/// Wrong data that reached every rank came from one of them, if the collectives that only move data
/// agree on which.
std::map<int, int> ranks_at_fault(const std::vector<const Defect*>& defects) {
  std::map<int, int> receivers;
  std::map<int, int> sources;
  for (const Defect* defect : defects) {
    if (defect->ranks.empty() || defect->gpus.size() != defect->ranks.size()) continue;
    receivers[defect->ranks.back()] = defect->gpus.back();
    if (defect->ranks.size() == 2) sources[defect->ranks.front()] = defect->gpus.front();
  }
  return receivers.size() > 1 && sources.size() == 1 ? sources : receivers;
}

}  // namespace

void find_wrong_collectives(Inquiry& inquiry) {
  std::vector<const Defect*> defects;
  for (const Defect& defect : inquiry.seen().defects) {
    if (defect.check == Check::nccl) defects.push_back(&defect);
  }
  if (defects.empty()) return;
  Finding finding{.severity = Severity::fail, .evidence = state_defect(*defects.front())};
  for (const auto& [rank, gpu] : ranks_at_fault(defects)) {
    finding.ranks.push_back(rank);
    if (!has(finding.gpus, gpu)) finding.gpus.push_back(gpu);
  }
  if (finding.ranks.empty()) finding.gpus = defects.front()->gpus;
  if (inquiry.explained(Code::nccl_data_corrupt, finding.gpus, Severity::fail)) return;
  if (defects.size() > 1)
    finding.evidence += fmt::format(" In all, {} results were wrong.", defects.size());
  std::vector<Cause> causes{hardware_advice(inquiry, "nccl-path-corrupts", Confidence::likely),
                            advice("nccl-release-bug")};
  inquiry.add(Code::nccl_data_corrupt, with_causes(std::move(finding), causes));
}

void find_broken_nvls(Inquiry& inquiry) {
  for (const NcclSetup& setup : inquiry.seen().nccl) {
    if (setup.nvls_error.empty() || inquiry.explained(Code::nvls_broken) ||
        inquiry.found(Code::nvls_broken))
      continue;
    // A hypervisor can keep multicast from a virtual machine, and NCCL then does without.
    const bool may_be_meant = inquiry.in_virtual_machine() && !setup.retried_without_nvls;
    const std::string sequel =
        setup.retried_without_nvls ? " With NCCL_NVLS_ENABLE=0, every collective then ran." : "";
    inquiry.add(
        Code::nvls_broken,
        with_causes(falling_short({.may_be_meant = may_be_meant}, {},
                                  fmt::format("NCCL could not use NVLink SHARP (NVLS): {}.{}",
                                              quote(setup.nvls_error), sequel)),
                    {advice("nvls-refused", Confidence::likely)}));
  }
}

void find_small_shared_memory(Inquiry& inquiry) {
  for (const NcclSetup& setup : inquiry.seen().nccl) {
    const auto finding = small_shared_memory(inquiry.machine(), setup);
    if (finding && !inquiry.found(finding->code)) inquiry.add(finding->code, *finding);
  }
}

void find_nccl_failures(Inquiry& inquiry) {
  for (const Failure& failure : inquiry.seen().failures) {
    if (!struck_a_rank(failure) || inquiry.explained(Code::nccl_failed, failure.gpus) ||
        hardware_explains(inquiry, failure))
      continue;
    const RankDiagnosis diagnosis = diagnose_rank(inquiry, failure);
    Finding finding = with_causes(
        {.severity = Severity::fail, .gpus = failure.gpus, .evidence = state_failure(failure)},
        diagnosis.causes);
    finding.ranks = failure.ranks;
    diagnosis.fault ? inquiry.add(Code::nccl_failed, std::move(finding))
                    : inquiry.add_obstacle(Code::nccl_failed, std::move(finding));
  }
}

}  // namespace gpuvet::judge
