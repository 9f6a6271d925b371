// What an --expect file says that a GPU is. Its keys for links, power, rates and the number of
// GPUs belong to the rules on those.

#include "judge/rules.hpp"
#include "judge/wording.hpp"

namespace gpuvet::judge {
namespace {

/// A name such as "H100" stands for every variant that it fits.
bool is_model(const Profile& profile, const std::string& name) {
  if (const auto named = expect::find_model(name); named && profile.model != nullptr)
    return named->model == profile.model || has(named->others, profile.model);
  return contains(lower_case(profile.gpu->name) + " ", lower_case(name) + " ");
}

class Comparison {
 public:
  /// `found` is empty when the evidence does not show it.
  void add(std::string_view what, const std::string& meant, const std::string& found, bool right) {
    if (found.empty()) return add_unread(what);
    if (!right)
      wrong_.push_back(fmt::format("The --expect file says that the {} is {}, but it is {}.", what,
                                   meant, found));
  }
  void add_unread(std::string_view what) { unread_.push_back(what); }

  void add_finding(Inquiry& inquiry, const std::vector<int>& gpus) const {
    if (!wrong_.empty()) {
      inquiry.add(Code::not_as_expected,
                  with_causes(falling_short({Reference::expect}, gpus,
                                            printable(fmt::format("{}", fmt::join(wrong_, " ")))),
                              {advice("expect-file-differs", Confidence::confirmed)}));
    } else if (!unread_.empty()) {
      inquiry.add_obstacle(
          Code::not_as_expected,
          with_causes({.gpus = gpus,
                       .evidence = fmt::format(
                           "The --expect file gives the {}, which the evidence does not show.",
                           fmt::join(unread_, " and the "))},
                      {advice("expect-fact-unread", Confidence::likely)}));
    }
  }

 private:
  std::vector<std::string> wrong_;
  std::vector<std::string_view> unread_;
};

Comparison compare_gpu(const Inquiry& inquiry, const Profile& profile) {
  const Gpu& gpu = *profile.gpu;
  const expect::Intent& intent = *profile.intent;
  Comparison comparison;
  if (intent.model)
    comparison.add("model", *intent.model, gpu.name, is_model(profile, *intent.model));
  if (intent.memory_gb) {
    // ECC and the driver take up to a tenth of the size on the label.
    const double size = gpu.memory.value_or(Bytes{}).real() / gib(1).real();
    comparison.add("memory", fmt::format("{} GB", *intent.memory_gb),
                   gpu.memory ? fmt::format("{:.0f} GB", size) : "",
                   size >= *intent.memory_gb * 0.89);
  }
  const auto mode = [](std::optional<bool> on) { return on ? (*on ? "on" : "off") : ""; };
  if (intent.ecc)
    comparison.add("ECC mode", mode(intent.ecc), mode(gpu.ecc), gpu.ecc == intent.ecc);
  if (intent.power_limit_w && !gpu.power_limit_w) comparison.add_unread("power limit");
  // For other tools' figures, these two keys supply the wiring that is not shown.
  if (inquiry.imported()) return comparison;
  if (intent.nvlinks > 0 && !was_asked(gpu)) comparison.add_unread("NVLinks");
  if ((intent.pcie_lanes || intent.pcie_generation) && profile.hosted_on_pcie() &&
      profile.sight == expect::LinkSight::assumed) {
    comparison.add_unread("PCIe link");
  }
  return comparison;
}

void require_readiness(Inquiry& inquiry, std::string_view library,
                       const std::optional<Readiness>& found) {
  if (!found) {
    Comparison comparison;
    comparison.add_unread("readiness for GPU-driven RDMA");
    comparison.add_finding(inquiry, {});
  } else if (!found->ready) {
    const std::string evidence = fmt::format("The --expect file asks for {}, which needs {}.",
                                             library, fmt::join(found->missing, ", and "));
    inquiry.add(Code::not_as_expected,
                with_causes(falling_short({Reference::expect}, {}, printable(evidence)),
                            {advice("not-ready-for-gpu-driven-rdma", Confidence::confirmed)}));
  }
}

void find_absent_gpus(Inquiry& inquiry) {
  std::vector<int> absent;
  for (const auto& [gpu, intent] : inquiry.overrides().gpus) {
    if (inquiry.machine().find(gpu) == nullptr) absent.push_back(gpu);
  }
  if (absent.empty()) return;
  inquiry.add_obstacle(Code::not_as_expected,
                       with_causes({.evidence = fmt::format(
                                        "The --expect file describes {}, which CUDA does not show.",
                                        name_gpus(absent))},
                                   {advice("expect-gpu-absent", Confidence::likely)}));
}

/// A check that the user left out is no gap, but one that ran and gave no such figure is.
void find_unmeasured_rates(Inquiry& inquiry) {
  std::set<Metric> unmeasured;
  for (const Profile* profile : inquiry.checked()) {
    for (const auto& [metric, rate] : profile->intent->rates) {
      if (has(inquiry.request().checks, check_of(metric))) unmeasured.insert(metric);
    }
  }
  for (const Measurement& figure : inquiry.seen().measurements) {
    const auto asked_of = [&](int gpu) {
      return inquiry.overrides().of(gpu).rates.contains(figure.metric);
    };
    if (figure.status != Status::info && std::ranges::any_of(figure.gpus, asked_of))
      unmeasured.erase(figure.metric);
  }
  for (const Metric metric : unmeasured) {
    inquiry.add_obstacle(
        Code::not_as_expected,
        with_causes(
            {.evidence = fmt::format(
                 "The --expect file gives a rate for {}, but the run has no such figure to judge.",
                 name_of(metric))},
            {advice("expect-rate-unmeasured", Confidence::likely)}));
  }
}

}  // namespace

void find_unmet_expectations(Inquiry& inquiry) {
  if (const auto& meant = inquiry.overrides().driver) {
    const std::string& driver = inquiry.machine().driver_version;
    Comparison comparison;
    comparison.add("driver", *meant, driver, (driver + ".").starts_with(*meant + "."));
    comparison.add_finding(inquiry, {});
  }
  if (inquiry.overrides().host != expect::HostFloors{} && !inquiry.machine().resources &&
      inquiry.imported()) {
    Comparison comparison;
    comparison.add_unread("host's size");
    comparison.add_finding(inquiry, {});
  }
  if (inquiry.overrides().ibgda) require_readiness(inquiry, "IBGDA", inquiry.machine().ibgda);
  if (inquiry.overrides().gin) require_readiness(inquiry, "NCCL's GIN", inquiry.machine().gin);
  for (const Profile* profile : inquiry.checked()) {
    if (!inquiry.found(Code::gpu_lost, profile->gpu->index))
      compare_gpu(inquiry, *profile).add_finding(inquiry, {profile->gpu->index});
  }
  // A run that broke off has a finding of its own for what it did not reach.
  if (inquiry.request().command != Command::check || !inquiry.seen().failures.empty()) return;
  find_absent_gpus(inquiry);
  find_unmeasured_rates(inquiry);
}

}  // namespace gpuvet::judge
