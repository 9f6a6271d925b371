#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "judge/wording.hpp"

namespace gpuvet::judge {
namespace {

struct Shortage {
  const Profile* profile = nullptr;
  int active = 0;
  int meant = 0;
  bool sibling_whole = false;

  int lost() const { return meant - active; }
  int gpu() const { return profile->gpu->index; }
};

bool has_link_to(const Gpu& gpu, LinkEnd end) {
  return gpu.nvlinks && std::any_of(gpu.nvlinks->begin(), gpu.nvlinks->end(),
                                    [&](const NvLink& link) { return link.far_end == end; });
}

bool is_direct_linked(const Profile& profile) {
  const bool card = profile.model != nullptr && !profile.is_module();
  return !has_link_to(*profile.gpu, LinkEnd::nvswitch) &&
         (card || has_link_to(*profile.gpu, LinkEnd::gpu));
}

/// Whether it is normal for this GPU to have so few links.
bool short_by_design(const Machine& machine, const Shortage& shortage) {
  const Profile& profile = *shortage.profile;
  const Gpu& gpu = *profile.gpu;
  if (expect::is_mig(gpu) || gpu.virtualisation == Virtualisation::vgpu || machine.wsl2 == true ||
      machine.confidential == true) {
    return true;
  }
  if (profile.intent->nvlinks) return false;
  if (shortage.active == 0) {
    const bool never_reported = gpu.nvlinks && gpu.nvlinks->empty() && !shortage.sibling_whole;
    const bool had_links = active_nvlinks(gpu) > 0;
    return !had_links && (!profile.is_module() || machine.gpus.size() == 1 || never_reported ||
                          (profile.c2c && !shortage.sibling_whole));
  }
  // A guest with part of a board has no links to the GPUs of other guests.
  const std::size_t board = profile.nvlink && profile.nvlink->generation <= 2 ? 8 : 4;
  return profile.is_module() && !has_link_to(gpu, LinkEnd::nvswitch) &&
         expect::is_virtual(machine, gpu) && machine.gpus.size() < board;
}

std::vector<Shortage> find_shortages(const Inquiry& inquiry) {
  std::map<std::string, int> most_by_name;
  for (const Gpu& gpu : inquiry.machine().gpus) {
    most_by_name[gpu.name] = std::max(most_by_name[gpu.name], active_nvlinks(gpu));
  }
  std::vector<Shortage> shortages;
  for (const Profile* profile : inquiry.checked()) {
    const Gpu& gpu = *profile->gpu;
    if (!gpu.nvlinks || inquiry.explained(Code::nvlink_down, gpu.index)) continue;
    const int most = most_by_name[gpu.name];
    Shortage shortage{profile, active_nvlinks(gpu),
                      std::max(profile->nvlinks_meant.value_or(0), most)};
    shortage.meant = profile->intent->nvlinks.value_or(shortage.meant);
    shortage.sibling_whole = most >= shortage.meant;
    // Links to a GPU that has fallen off the bus go down with it.
    for (const GpuState* state : inquiry.states(gpu.index)) {
      if (inquiry.found(Code::gpu_lost)) break;
      shortage.active = std::min(shortage.active, state->active_nvlinks.value_or(shortage.active));
    }
    if (shortage.lost() > 0 && !short_by_design(inquiry.machine(), shortage))
      shortages.push_back(shortage);
  }
  return shortages;
}

std::vector<Cause> link_down_causes(bool bridged) {
  if (bridged) {
    return {{"An NVLink bridge is missing, loose or only partly in contact.",
             "power off and seat every bridge fully on both cards.", Confidence::likely}};
  }
  return {{"The links failed to train, or were shut down after errors.",
           "look for Xid 74 and SXid lines in `sudo dmesg`, then power-cycle. If they stay down, "
           "have the GPU or its board serviced.",
           Confidence::likely}};
}

std::string state_shortage(const Shortage& shortage) {
  std::string text = fmt::format("GPU {} has {} of its {} NVLinks active", shortage.gpu(),
                                 shortage.active, shortage.meant);
  std::vector<int> inactive;
  if (const auto& links = shortage.profile->gpu->nvlinks) {
    for (const NvLink& link : *links) {
      if (!link.active) inactive.push_back(link.index);
    }
  }
  return text + (inactive.empty() ? "." : fmt::format(" (inactive: {}).", compact_list(inactive)));
}

void file_shortage(Inquiry& inquiry, std::span<const Shortage> named,
                   std::span<const Shortage> far_ends) {
  const Shortage& first = named.front();
  const Profile& profile = *first.profile;
  // With nothing whole to compare with, no links at all, or a mesh that lacks some GPUs, can be
  // how the machine was built.
  const bool partial_mesh = profile.is_module() && profile.nvlink &&
                            profile.nvlink->generation <= 2 && inquiry.machine().gpus.size() < 8;
  const bool doubtful =
      !first.sibling_whole && !profile.intent->nvlinks && (first.active == 0 || partial_mesh);
  Finding finding{.severity = doubtful ? Severity::warn : Severity::fail};
  for (const Shortage& shortage : named) {
    finding.gpus.push_back(shortage.gpu());
    finding.evidence.append(finding.evidence.empty() ? "" : " ").append(state_shortage(shortage));
  }
  std::sort(finding.gpus.begin(), finding.gpus.end());
  if (named.size() > 1)
    finding.evidence += " A link goes down at both ends, so either can be at fault.";
  std::vector<int> others;
  for (const Shortage& shortage : far_ends) others.push_back(shortage.gpu());
  if (!others.empty())
    finding.evidence += fmt::format(" The far ends are on {}.", name_gpus(others));
  inquiry.add(Code::nvlink_down,
              with_causes(std::move(finding),
                          link_down_causes(profile.model != nullptr && !profile.is_module())));
}

/// Each lost link counts at both its ends, so GPUs that hold half of the losses can hold all the
/// faults.
void file_direct(Inquiry& inquiry, std::vector<Shortage> ends) {
  std::stable_sort(ends.begin(), ends.end(), [](const Shortage& one, const Shortage& other) {
    return one.lost() > other.lost();
  });
  int unexplained = 0;
  for (const Shortage& end : ends) unexplained += end.lost();
  std::size_t count = 0;
  while (unexplained > 0) unexplained -= 2 * ends[count++].lost();
  const int least = ends[count - 1].lost();
  const auto above = [&](int lost) {
    return static_cast<std::size_t>(std::count_if(
        ends.begin(), ends.end(), [&](const Shortage& end) { return end.lost() > lost; }));
  };
  // A tie with a GPU that was not needed cannot be told apart.
  const std::size_t tied_end = above(least - 1);
  const std::size_t certain = tied_end > count ? above(least) : count;
  const std::span<const Shortage> all(ends);
  for (std::size_t i = 0; i < certain; ++i)
    file_shortage(inquiry, all.subspan(i, 1), all.subspan(tied_end));
  if (certain < tied_end)
    file_shortage(inquiry, all.subspan(certain, tied_end - certain), all.subspan(tied_end));
}

/// The lowest GPU that a card is still bridged to, itself included. Modules share one board.
int bridge_group(const Inquiry& inquiry, const Profile& profile) {
  if (profile.is_module()) return -1;
  for (const Gpu& other : inquiry.machine().gpus) {
    if (other.index >= profile.gpu->index) break;
    if (route_between(inquiry.machine(), other.index, profile.gpu->index).nvlinks > 0)
      return other.index;
  }
  return profile.gpu->index;
}

/// For `nvidia-smi topo -m` alone, on a machine where all pairs should be alike.
void find_odd_labels(Inquiry& inquiry) {
  const Machine& machine = inquiry.machine();
  std::map<Pair, int> links;
  int most = 0;
  for (const PeerFacts& facts : machine.peers) {
    const Profile* profile = inquiry.rate_model().profile(facts.from);
    if (facts.label.empty() || facts.from == facts.to || profile == nullptr ||
        profile->gpu->nvlinks)
      continue;
    const int count = route_between(machine, facts.from, facts.to).nvlinks;
    links[{facts.from, facts.to}] = count;
    most = std::max(most, count);
  }
  const auto linked =
      std::count_if(links.begin(), links.end(), [](const auto& each) { return each.second > 0; });
  // Meshes have one to three links a pair, and bridges leave most pairs with none.
  if (most < 4 || static_cast<std::size_t>(linked) * 2 < links.size()) return;
  const Profile& first = *inquiry.rate_model().profile(links.begin()->first.first);
  const auto match = expect::find_model(*first.gpu);
  const auto has_that_many = [&](const expect::Model* model) { return model->nvlinks == most; };
  const int full = first.nvlinks_meant.value_or(0);
  if (first.is_module() && most * 2 > full && match &&
      std::none_of(match->others.begin(), match->others.end(), has_that_many)) {
    most = std::max(most, full);
  }
  most = first.intent->nvlinks.value_or(most);
  Pairs bad;
  Pairs tried;
  for (const auto& [pair, count] : links) (count < most ? bad : tried).insert(pair);
  for (const Culprit& culprit : blame(bad, tried)) {
    const auto [from, to] = culprit.pairs.front();
    inquiry.add(Code::nvlink_down,
                with_causes({.severity = Severity::fail,
                             .gpus = culprit.gpus,
                             .evidence = fmt::format(
                                 "GPU {} reaches GPU {} over {} NVLinks, not {}.{}", from, to,
                                 links.at({from, to}), most, state_extent(culprit))},
                            link_down_causes(first.model != nullptr && !first.is_module())));
  }
}

}  // namespace

void find_nvlinks_down(Inquiry& inquiry) {
  std::map<int, std::vector<Shortage>> direct;
  for (const Shortage& shortage : find_shortages(inquiry)) {
    if (is_direct_linked(*shortage.profile)) {
      direct[bridge_group(inquiry, *shortage.profile)].push_back(shortage);
    } else {
      file_shortage(inquiry, {&shortage, 1}, {});
    }
  }
  for (const auto& [group, ends] : direct) file_direct(inquiry, ends);
  find_odd_labels(inquiry);
}

}  // namespace gpuvet::judge
