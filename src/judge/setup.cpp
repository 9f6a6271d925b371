#include "judge/setup.hpp"

namespace gpuvet::judge {

std::vector<Cause> link_down_causes(bool bridged) {
  return {bridged ? advice("nvlink-bridge-loose", Confidence::likely)
                  : advice("nvlinks-untrained", Confidence::likely)};
}

std::optional<Cause> setup_cause(const Inquiry& inquiry, const Measurement& figure) {
  const Machine& machine = inquiry.machine();
  const bool leaves_the_gpu = scope_of(figure.metric) != Scope::gpu;
  if (machine.confidential == true && leaves_the_gpu)
    return advice("confidential-mode", Confidence::likely);
  if (figure.far_memory == true) return advice("far-memory", Confidence::likely);
  for (const int index : figure.gpus) {
    const Profile* profile = inquiry.rate_model().profile(index);
    if (profile == nullptr) continue;
    if (expect::is_mig(*profile->gpu)) return advice("mig-mode", Confidence::likely);
    if (profile->gpu->virtualisation == Virtualisation::vgpu)
      return advice("vgpu", Confidence::likely);
    // A run leaves a busy GPU unjudged, but a snapshot can be from another time than a figure.
    if (inquiry.imported() && is_busy(*profile->gpu)) {
      return advice("busy-in-snapshot");
    }
  }
  if (machine.wsl2 == true) return advice("wsl2", Confidence::likely);
  return std::nullopt;
}

std::optional<std::string> sign_of_busy_host(const Inquiry& inquiry) {
  const std::vector<HostState>& states = inquiry.seen().host_states;
  const auto& host = inquiry.machine().resources;
  if (!host || states.size() < 2 || !states.front().cpu || !states.back().cpu) return std::nullopt;
  const CpuDemand& first = *states.front().cpu;
  const CpuDemand& last = *states.back().cpu;
  // One reading can catch a burst, so both must agree.
  const int others = std::min(first.runnable, last.runnable).value_or(0);
  if (host->all_cpus && others >= std::max(3, *host->all_cpus / 2)) {
    return fmt::format("At least {} other threads wanted the host's {} before and after the run.",
                       others, counted(static_cast<std::size_t>(*host->all_cpus), "core"));
  }
  const auto rise = [&](std::optional<std::uint64_t> CpuDemand::*count) {
    const std::uint64_t after = (last.*count).value_or(0);
    return after - std::min(after, (first.*count).value_or(after));
  };
  const std::uint64_t throttled = rise(&CpuDemand::throttled_periods);
  if (throttled < 2 || throttled * 4 < rise(&CpuDemand::periods)) return std::nullopt;
  return fmt::format("The control group used up its CPU quota in {} of the run's {} periods.",
                     throttled, rise(&CpuDemand::periods));
}

std::vector<Cause> after_setup(const Inquiry& inquiry, const Measurement& figure,
                               std::vector<Cause> causes) {
  if (auto known = setup_cause(inquiry, figure)) causes.insert(causes.begin(), std::move(*known));
  return causes;
}

bool host_link_is_far_too_slow(const Inquiry& inquiry, const Profile& profile) {
  const Reading* reading = inquiry.worst_reading(profile.gpu->index, Check::host_link);
  if (reading == nullptr || reading->expected.assumed ||
      reading->expected.reference == Reference::expect)
    return false;
  // gpuvet's own run also has the primary figures, and only those can fail.
  if (reading->figure->verified && !expect::grade(inquiry.rate_model(), *reading->figure).primary)
    return false;
  const bool on_pcie = profile.hosted_on_pcie() && profile.card;
  const Rate own = on_pcie ? expect::over_pcie(*profile.card).healthy : reading->expected.healthy;
  return expect::one_way(*reading->figure) < own * expect::crawling_share &&
         !setup_cause(inquiry, {.metric = Metric::host_to_gpu, .gpus = {profile.gpu->index}});
}

std::size_t board_size(const Machine& machine, const Gpu& gpu) {
  const auto alike = [&](const UnseenGpu& other) {
    return !other.device_id || other.device_id == gpu.device_id;
  };
  return static_cast<std::size_t>(std::ranges::count(machine.gpus, gpu.name, &Gpu::name) +
                                  std::ranges::count_if(machine.unseen, alike));
}

bool accepts_gpu_count(const Inquiry& inquiry) {
  const Machine& machine = inquiry.machine();
  const auto given = std::max(inquiry.request().expect_gpus, inquiry.overrides().gpu_count);
  return given && (machine.gpus.empty() ||
                   static_cast<std::size_t>(*given) >= board_size(machine, machine.gpus.front()));
}

bool is_bare_metal(const Machine& machine, const Gpu& gpu) {
  const bool bare = machine.virtual_machine == false || gpu.virtualisation == Virtualisation::none;
  return bare && !expect::is_virtual(machine, gpu);
}

bool on_bare_board(const Machine& machine, const Profile& profile) {
  // Fewer modules can sit on adapter cards.
  constexpr std::size_t smallest_board = 4;
  const Gpu& gpu = *profile.gpu;
  return profile.is_module() && is_bare_metal(machine, gpu) &&
         board_size(machine, gpu) >= smallest_board;
}

bool narrow_link_explains(const Inquiry& inquiry, std::span<const int> gpus, Severity least) {
  return std::any_of(gpus.begin(), gpus.end(), [&](int gpu) {
    // A slot that is merely narrow, with no host copy to show that this is all, can hide a second
    // cause: the expectation has allowed for the slot already.
    const bool measured = inquiry.worst_reading(gpu, Check::host_link) != nullptr;
    return inquiry.found(Code::pcie_upstream_narrow, gpu, least) ||
           inquiry.found(Code::pcie_link_degraded, gpu, measured ? least : Severity::fail);
  });
}

bool iommu_translates(const Machine& machine, const Gpu& gpu) {
  return gpu.iommu == Iommu::translating && !expect::is_virtual(machine, gpu);
}

std::vector<Cause> broken_path_causes(const Inquiry& inquiry, int from, int to) {
  const Machine& machine = inquiry.machine();
  // Where the evidence does not show the route, the model tells what it is.
  const auto rates = inquiry.rate_model().rates_for({.metric = Metric::peer, .gpus = {from, to}});
  const bool on_nvlink = !rates.designs.empty() && rates.designs.front().wire == Wire::nvlink;
  if (route_between(machine, from, to).nvlinks > 0 || (inquiry.imported() && on_nvlink)) {
    return {hardware_advice(inquiry, "nvlink-path-faulty", Confidence::likely),
            advice("route-misconfigured")};
  }
  const Profile* profile = inquiry.rate_model().profile(from);
  const bool known = profile != nullptr;
  const bool translates = known && iommu_translates(machine, *profile->gpu);
  std::vector<Cause> causes;
  if (translates) causes.push_back(advice("iommu-translates", Confidence::likely));
  if (machine.acs == true) causes.push_back(advice("acs-redirects", Confidence::likely));
  if (known && expect::is_virtual(machine, *profile->gpu)) {
    causes.push_back(advice("hypervisor-breaks-peers", Confidence::likely));
  }
  if (known && profile->is_geforce()) {
    causes.push_back(advice("geforce-peers-unsupported", Confidence::likely));
  }
  if (inquiry.in_virtual_machine() && !causes.empty())
    return causes;  // the rest are the host's to repair
  const bool hidden = !known || profile->gpu->iommu == Iommu::unknown;
  if (hidden) causes.push_back(advice("iommu-translates"));
  if (!machine.acs) causes.push_back(advice("acs-redirects"));
  causes.push_back(advice("switch-breaks-peers"));
  return causes;
}

}  // namespace gpuvet::judge
