#include "judge/errors.hpp"
#include "judge/rules.hpp"
#include "judge/setup.hpp"
#include "judge/wording.hpp"

namespace gpuvet::judge {
namespace {

Finding lost_finding(std::vector<int> gpus, std::string evidence) {
  return with_causes(
      {.severity = Severity::fail, .gpus = std::move(gpus), .evidence = std::move(evidence)},
      {advice("gpu-lost", Confidence::likely)});
}

bool is_lost(const Inquiry& inquiry, int gpu) {
  const auto states = inquiry.states(gpu);
  return std::any_of(states.begin(), states.end(),
                     [](const GpuState* state) { return state->lost; });
}

/// The failure that first showed a GPU to be gone.
std::string first_sign(const Inquiry& inquiry, int gpu) {
  for (const Failure& failure : inquiry.seen().failures) {
    if (has(failure.gpus, gpu)) return state_failure(failure) + " ";
  }
  return {};
}

bool cuda_did_not_start(const Inquiry& inquiry) {
  const auto& failures = inquiry.seen().failures;
  return std::any_of(failures.begin(), failures.end(), [](const Failure& failure) {
    return failure.check == Check::driver && failure.gpus.empty();
  });
}

bool is_unbound(const UnseenGpu& gpu) { return !gpu.lost && gpu.driver.empty(); }

/// A card of another model can be one that the driver does not support, kept for its display.
bool has_unbound_sibling(const Machine& machine) {
  return std::ranges::any_of(machine.unseen, [&](const UnseenGpu& unseen) {
    return is_unbound(unseen) && unseen.device_id &&
           std::ranges::count(machine.gpus, unseen.device_id, &Gpu::device_id) > 0;
  });
}

std::string list_unbound(const Machine& machine) {
  std::string addresses;
  for (const UnseenGpu& unseen : machine.unseen) {
    if (!is_unbound(unseen)) continue;
    addresses.append(addresses.empty() ? "" : ", ").append(unseen.address);
  }
  return addresses;
}

/// A baseboard with NVSwitches holds eight GPUs, so on bare metal the bus must show them all.
void find_incomplete_board(Inquiry& inquiry) {
  constexpr std::size_t full_board = 8;
  const Machine& machine = inquiry.machine();
  if (inquiry.checked().empty() || inquiry.found(Code::gpu_lost)) return;
  const Profile& profile = *inquiry.checked().front();
  const Gpu& gpu = *profile.gpu;
  // Only a run that could read the bus has seen the GPUs that a container hides.
  if (gpu.pcie_root.empty() || profile.c2c || !is_bare_metal(machine, gpu)) return;
  const std::size_t on_bus = board_size(machine, gpu);
  const auto is_bridge = [&](const Nic& port) { return is_nvswitch_bridge(port, machine.nics); };
  // The tray of a rack has up to four GPUs, and their links lead to switches outside it.
  const bool linked =
      gpu.nvlinks && std::ranges::count(*gpu.nvlinks, LinkEnd::nvswitch, &NvLink::far_end) > 0;
  const bool holds_switches =
      machine.nvswitches > 0 || std::ranges::any_of(machine.nics, is_bridge);
  const bool switched = (holds_switches && (linked || profile.is_module())) ||
                        (linked && on_bus > 4 && profile.is_module());
  if (!switched || on_bus % full_board == 0) return;
  inquiry.add(
      Code::gpu_missing,
      with_causes(
          falling_short({Reference::model}, {},
                        fmt::format("The PCI bus has {}, and a board with NVSwitches holds {}.",
                                    counted(on_bus, "GPU"), full_board)),
          {advice("board-incomplete", Confidence::likely)}));
}

}  // namespace

void find_lost_gpus(Inquiry& inquiry) {
  std::set<std::string> named;
  for (const Gpu& gpu : inquiry.machine().gpus) {
    if (!is_lost(inquiry, gpu.index)) continue;
    named.insert(gpu.address);
    const std::string place = gpu.address.empty() ? "" : " at " + gpu.address;
    inquiry.add(Code::gpu_lost,
                lost_finding({gpu.index}, fmt::format("{}The driver can no longer reach the GPU{}.",
                                                      first_sign(inquiry, gpu.index), place)));
  }
  for (const UnseenGpu& unseen : inquiry.machine().unseen) {
    if (!unseen.lost || (!unseen.address.empty() && named.contains(unseen.address))) continue;
    const std::string place = unseen.address.empty() ? "" : " at " + unseen.address;
    inquiry.add(
        Code::gpu_lost,
        lost_finding({}, fmt::format("The driver knows a GPU{} and cannot reach it.", place)));
  }
}

void find_missing_gpus(Inquiry& inquiry) {
  const Machine& machine = inquiry.machine();
  if (cuda_did_not_start(inquiry) || (machine.gpus.empty() && needs_no_gpu(inquiry.request())))
    return;
  const int present = static_cast<int>(machine.gpus.size());
  // In a job, the option gives that job's GPUs and the file can give the whole machine's.
  const bool in_job = inquiry.request().expect_gpus && accepts_gpu_count(inquiry) &&
                      std::ranges::any_of(machine.unseen, is_hidden) &&
                      inquiry.overrides().gpu_count <= present + std::ssize(machine.unseen);
  const int wanted =
      std::max(inquiry.request().expect_gpus, in_job ? std::nullopt : inquiry.overrides().gpu_count)
          .value_or(present);
  const std::string unbound = list_unbound(machine);
  if (!accepts_gpu_count(inquiry)) find_incomplete_board(inquiry);
  if (present > wanted) {
    inquiry.note(fmt::format("CUDA shows {} GPUs, more than the {} expected.", present, wanted));
  }
  if (present >= wanted && unbound.empty()) return;

  std::string evidence = fmt::format("CUDA shows {}", counted(machine.gpus.size(), "GPU"));
  evidence += present < wanted ? fmt::format(", not the {} expected.", wanted) : ".";
  std::vector<Cause> causes;
  if (!unbound.empty()) {
    evidence += fmt::format(" The bus has more, with no driver bound: {}.", unbound);
    causes.push_back(hardware_advice(inquiry, "gpu-not-started", Confidence::likely));
  }
  if (machine.environment.contains("CUDA_VISIBLE_DEVICES") ||
      std::any_of(machine.unseen.begin(), machine.unseen.end(), is_hidden)) {
    causes.push_back(advice("gpus-hidden", Confidence::likely));
  }
  causes.push_back(hardware_advice(inquiry, "gpu-not-on-bus"));
  const Shortfall missed = present < wanted
                               ? Shortfall{Reference::expect}
                               : Shortfall{Reference::siblings, {}, !has_unbound_sibling(machine)};
  inquiry.add(Code::gpu_missing, with_causes(falling_short(missed, {}, evidence), causes));
}

}  // namespace gpuvet::judge
