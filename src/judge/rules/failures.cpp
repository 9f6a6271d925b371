#include "judge/blame.hpp"
#include "judge/errors.hpp"
#include "judge/rules.hpp"
#include "judge/setup.hpp"

namespace gpuvet::judge {
namespace {

struct Diagnosis {
  Code code = Code::internal_error;
  bool fault = false;  ///< of the machine; anything else only stands in the way of a verdict
  std::vector<Cause> causes;
};

Diagnosis internal_error() {
  return {Code::internal_error, false, {advice("internal-error", Confidence::likely)}};
}

Diagnosis diagnose_start(const Inquiry& inquiry, const Signature* known) {
  constexpr std::array startup{Code::no_driver,        Code::no_gpu,   Code::driver_mismatch,
                               Code::fabric_not_ready, Code::gpu_lost, Code::memory_ecc};
  if (known == nullptr || !has(startup, known->code)) {
    return {Code::driver_broken, true, {advice("cuda-cannot-start")}};
  }
  Diagnosis diagnosis{known->code, true, {cause_of(*known, Confidence::likely)}};
  const auto& variables = inquiry.machine().environment;
  const auto visible = variables.find("CUDA_VISIBLE_DEVICES");
  if (known->code == Code::no_gpu && visible != variables.end()) {
    diagnosis.causes.insert(
        diagnosis.causes.begin(),
        advice("no-visible-device", Confidence::likely, {{"value", quote(visible->second)}}));
  }
  return diagnosis;
}

Diagnosis diagnose_error(const Inquiry& inquiry, const Failure& failure) {
  constexpr std::array obstacles{Code::gpu_busy, Code::out_of_memory, Code::unsupported};
  constexpr std::array refused_image{200, 209, 218, 221, 222, 223};
  const Signature* known = find_cuda_error(failure.code);
  if (failure.call.starts_with("cuModuleLoad") && has(refused_image, failure.code)) {
    return {Code::no_kernel_image,
            false,
            {advice("no-kernel-in-build", Confidence::confirmed,
                    {{"toolkit", inquiry.machine().kernel_build}})}};
  }
  if (known != nullptr && has(obstacles, known->code)) {
    return {known->code, false, {cause_of(*known, Confidence::likely)}};
  }
  const bool misuse = has(std::array{1, 201, 400}, failure.code);
  if (failure.gpus.empty() && failure.check == Check::driver && !misuse) {
    return diagnose_start(inquiry, known);
  }
  if (known == nullptr) return internal_error();
  if (known->severity == Severity::fail) {
    return {known->code, true, {cause_of(*known, Confidence::likely)}};
  }
  if (!known->sticky) return internal_error();
  return {Code::gpu_error, true, {advice("sticky-error", Confidence::likely)}};
}

/// A crash that happens on every GPU can be a bug in any software, and says nothing of the
/// hardware.
bool some_gpu_did_not_crash(const Inquiry& inquiry) {
  std::set<int> struck;
  for (const Failure& each : inquiry.seen().failures) {
    if (each.kind != FailureKind::crash || each.unreproduced) continue;
    struck.insert(each.gpus.begin(), each.gpus.end());
  }
  return struck.size() < inquiry.checked().size();
}

Diagnosis diagnose_crash(const Inquiry& inquiry, const Failure& failure) {
  if (killed_from_outside(failure)) {
    return {Code::worker_crashed, false, {advice("killed-from-outside", Confidence::likely)}};
  }
  const bool recurs = failure.code != 0 && !failure.unreproduced && !failure.gpus.empty();
  return {Code::worker_crashed,
          recurs && some_gpu_did_not_crash(inquiry),
          {advice("crash-in-driver"), advice("internal-error", Confidence::likely)}};
}

Diagnosis diagnose_hang(const Inquiry& inquiry, const Failure& failure) {
  if (failure.hurried && failure.unreproduced) {
    return {Code::hang, false, {advice("no-time-to-start")}};
  }
  const auto& gpus = failure.gpus;
  if (gpus.size() >= 2 && gpus[0] != gpus[1] && failure.check == Check::peer) {
    return {Code::hang, true, broken_path_causes(inquiry, gpus[0], gpus[1])};
  }
  return {Code::hang, true, {advice("gpu-not-answering", Confidence::likely)}};
}

Diagnosis diagnose(const Inquiry& inquiry, const Failure& failure) {
  switch (failure.kind) {
    case FailureKind::no_library:
      return {Code::no_driver, true, {advice("driver-missing", Confidence::likely)}};
    case FailureKind::error:
      return diagnose_error(inquiry, failure);
    case FailureKind::hang:
      return diagnose_hang(inquiry, failure);
    case FailureKind::crash:
      return diagnose_crash(inquiry, failure);
    default:
      return internal_error();
  }
}

void add_finding(Inquiry& inquiry, const Diagnosis& diagnosis, std::vector<int> gpus,
                 std::string evidence) {
  Finding finding = with_causes(
      {.severity = Severity::fail, .gpus = std::move(gpus), .evidence = std::move(evidence)},
      diagnosis.causes);
  if (diagnosis.fault) {
    inquiry.add(diagnosis.code, std::move(finding));
  } else {
    inquiry.add_obstacle(diagnosis.code, std::move(finding));
  }
}

/// The GPUs of a failure, each once. For an ECC error, only those whose ECC counters rose.
std::vector<int> gpus_at_fault(const Inquiry& inquiry, const Failure& failure) {
  std::vector<int> gpus = failure.gpus;
  gpus.erase(std::unique(gpus.begin(), gpus.end()), gpus.end());
  if (failure.kind != FailureKind::error || failure.code != 214) return gpus;
  std::vector<int> owning;
  std::copy_if(gpus.begin(), gpus.end(), std::back_inserter(owning),
               [&](int gpu) { return inquiry.rise(gpu, &ErrorCounts::ecc_uncorrected) > 0; });
  return owning.empty() ? gpus : owning;
}

/// A step that uses both directions does not say which one failed.
bool is_two_way(const Failure& failure) {
  // A report names the step by its metric, and then by its engine.
  const auto metric = from_name<Metric>(split(failure.step, ' ').front());
  return metric && (is_duplex(*metric) || is_latency(*metric));
}

void report_pairs(Inquiry& inquiry, std::vector<const Failure*> failures) {
  std::stable_partition(failures.begin(), failures.end(),
                        [](const Failure* failure) { return !is_two_way(*failure); });
  std::map<Pair, const Failure*> first;
  Pairs bad;
  for (const Failure* failure : failures) {
    const Pair pair = pair_of(failure->gpus);
    if (is_two_way(*failure) && bad.contains(reversed(pair))) continue;
    bad.insert(pair);
    first.emplace(pair, failure);
  }
  for (const Culprit& culprit : blame(bad, proven_pairs(inquiry.seen()))) {
    const Failure& failure = *first.at(culprit.pairs.front());
    add_finding(inquiry, diagnose(inquiry, failure), culprit.gpus,
                state_failure(failure) + state_extent(culprit));
  }
}

}  // namespace

void find_failures(Inquiry& inquiry) {
  std::vector<std::pair<std::vector<int>, const Failure*>> failures;
  for (const Failure& failure : inquiry.seen().failures) {
    if (struck_a_pe(failure) || struck_a_rank(failure) || is_of_an_adapter(failure)) continue;
    failures.emplace_back(gpus_at_fault(inquiry, failure), &failure);
  }
  // A GPU's failure by itself explains its failures with other GPUs, so those of single GPUs go
  // first.
  std::stable_sort(failures.begin(), failures.end(), [](const auto& one, const auto& other) {
    return one.first.size() < other.first.size();
  });
  std::set<int> broken;
  std::set<std::pair<Code, std::vector<int>>> reported;
  std::map<Code, std::vector<const Failure*>> of_pairs;
  for (const auto& [gpus, failure] : failures) {
    const bool explained =
        inquiry.found(Code::gpu_lost, gpus) ||
        std::any_of(gpus.begin(), gpus.end(), [&](int gpu) { return broken.contains(gpu); });
    if (explained) continue;
    const Diagnosis diagnosis = diagnose(inquiry, *failure);
    if (!diagnosis.fault && inquiry.found(diagnosis.code, gpus)) continue;
    if (gpus.size() == 2 && failure->gpus.size() == 2 && !failure->unreproduced) {
      of_pairs[diagnosis.code].push_back(failure);
    } else if (reported.emplace(diagnosis.code, gpus).second) {
      if (diagnosis.fault && gpus.size() == 1) broken.insert(gpus.front());
      add_finding(inquiry, diagnosis, gpus, state_failure(*failure));
    }
  }
  for (const auto& [code, alike] : of_pairs) report_pairs(inquiry, alike);
}

}  // namespace gpuvet::judge
