#include "judge/rules.hpp"
#include "judge/setup.hpp"

namespace gpuvet::judge {
namespace {

struct Shortage {
  const Profile* profile = nullptr;
  int active = 0;
  int meant = 0;
  Shortfall missed;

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

bool mode_hides_links(const Machine& machine, const Gpu& gpu) {
  return expect::is_mig(gpu) || gpu.virtualisation == Virtualisation::vgpu ||
         machine.wsl2 == true || machine.confidential == true;
}

/// Whether the driver lists no NVLink for it, and its peer copies bear that out.
bool has_no_links(const Inquiry& inquiry, const Profile& profile) {
  if (!was_asked(*profile.gpu)) return false;
  const int gpu = profile.gpu->index;
  bool shown = profile.intent->nvlinks.has_value();
  for (const Measurement& figure : inquiry.seen().measurements) {
    if (!expect::is_direct(figure) || !has(figure.gpus, gpu)) continue;
    if (figure.wire == Wire::nvlink) return false;
    shown = true;
  }
  const auto refused = [&](const PeerFacts& facts) {
    return facts.from == gpu && facts.access == false;
  };
  return shown || std::ranges::any_of(inquiry.machine().peers, refused);
}

int fewest_active(const Inquiry& inquiry, const Gpu& gpu) {
  int active = active_nvlinks(gpu);
  // Links to a GPU that has fallen off the bus go down with it.
  if (inquiry.found(Code::gpu_lost)) return active;
  for (const GpuState* state : inquiry.states(gpu.index))
    active = std::min(active, state->active_nvlinks.value_or(active));
  return active;
}

/// What a GPU can see of the others of its model.
struct Board {
  int shown = 0;       ///< GPUs
  int size = 0;        ///< with those that are hidden
  int most_links = 0;  ///< active on any that is shown
};

Board board_of(const Machine& machine, const Gpu& gpu) {
  Board board{.size = static_cast<int>(board_size(machine, gpu))};
  for (const Gpu& other : machine.gpus) {
    if (other.name != gpu.name) continue;
    ++board.shown;
    board.most_links = std::max(board.most_links, active_nvlinks(other));
  }
  return board;
}

/// The driver finds a direct link only when it has started the GPUs at both ends. So in a guest or
/// a container, the links to the rest of the board can be down on sound hardware.
int links_to_find(const Inquiry& inquiry, const Profile& profile, const Board& board) {
  const Gpu& gpu = *profile.gpu;
  const int whole = std::max(profile.nvlinks_meant.value_or(0), board.most_links);
  const bool partial = board.size > board.shown || inquiry.in_guest();
  if (!profile.is_module()) {
    // A bridge joins two cards, or up to four of those that have 18 links.
    return active_nvlinks(gpu) == 0 || (partial && whole == 18 && board.shown < 4) ? 0 : whole;
  }
  if (board.size == 1 && active_nvlinks(gpu) == 0) return 0;
  const bool mesh = profile.nvlink && profile.nvlink->generation <= 2;
  if (!partial || has_link_to(gpu, LinkEnd::nvswitch)) return whole;
  if (mesh) return board.shown < 8 ? 0 : whole;
  // Later boards without a switch have four modules, each with a third of its links to every other.
  const bool direct = board.size <= 4 || has_link_to(gpu, LinkEnd::gpu);
  return direct && board.shown < 4 ? std::max(whole / 3 * (board.shown - 1), board.most_links)
                                   : whole;
}

Shortfall links_shortfall(const Inquiry& inquiry, const Profile& profile, const Board& board,
                          int active) {
  const Machine& machine = inquiry.machine();
  // Meshes of fewer than eight modules are built with some links unused.
  const bool small_mesh =
      profile.is_module() && profile.nvlink && profile.nvlink->generation <= 2 && board.size < 8;
  if (active < board.most_links)
    return {Reference::siblings, {}, small_mesh && board.most_links < profile.nvlinks_meant};
  // A guest with two or four GPUs of a board is given only some of its switches.
  const bool may_be_guest =
      inquiry.in_guest() ||
      (!machine.virtual_machine && inquiry.imported() && profile.is_module() && board.size <= 4 &&
       board.size > 1 && active * 2 <= profile.nvlinks_meant);
  const bool built_without = active == 0 && (!on_bare_board(machine, profile) || profile.c2c);
  return {Reference::model, {}, may_be_guest || small_mesh || built_without};
}

std::vector<Shortage> find_shortages(const Inquiry& inquiry) {
  std::vector<Shortage> shortages;
  for (const Profile* profile : inquiry.checked()) {
    const Gpu& gpu = *profile->gpu;
    const auto asked_for = profile->intent->nvlinks;
    if (inquiry.explained(Code::nvlink_down, gpu.index) ||
        (!asked_for && mode_hides_links(inquiry.machine(), gpu)) ||
        (!gpu.nvlinks && !has_no_links(inquiry, *profile))) {
      continue;
    }
    const Board board = board_of(inquiry.machine(), gpu);
    const int active = fewest_active(inquiry, gpu);
    // A link that goes down during the run was meant to be up.
    const int meant =
        asked_for.value_or(std::max(links_to_find(inquiry, *profile, board), active_nvlinks(gpu)));
    if (active >= meant) continue;
    shortages.push_back({profile, active, meant,
                         asked_for ? Shortfall{Reference::expect}
                                   : links_shortfall(inquiry, *profile, board, active)});
  }
  return shortages;
}

/// A card with no link at all has no bridge, which only its user can call right or wrong.
void find_missing_bridges(Inquiry& inquiry) {
  const Machine& machine = inquiry.machine();
  std::map<std::string, std::vector<int>> unbridged;
  for (const Profile* profile : inquiry.checked()) {
    const Gpu& gpu = *profile->gpu;
    const Board board = board_of(machine, gpu);
    const bool takes_a_bridge =
        !profile->is_module() && (profile->nvlinks_meant > 0 || board.most_links > 0);
    if (takes_a_bridge && gpu.nvlinks && active_nvlinks(gpu) == 0 && !profile->intent->nvlinks &&
        board.shown == board.size && !mode_hides_links(machine, gpu) &&
        !inquiry.explained(Code::nvlink_down)) {
      unbridged[gpu.name].push_back(gpu.index);
    }
  }
  for (const auto& [name, gpus] : unbridged) {
    if (gpus.size() < 2) continue;
    const bool others_have = board_of(machine, machine.gpu(gpus.front())).most_links > 0;
    const std::string evidence =
        fmt::format("No NVLink is active on {}, {}.", name_gpus(gpus),
                    others_have ? "while other cards of the same model are bridged"
                                : "though this model takes a bridge");
    inquiry.add(
        Code::nvlink_down,
        with_causes(
            falling_short({others_have ? Reference::siblings : Reference::model, {}, true}, gpus,
                          evidence),
            {{"Either no bridge is fitted, or it has lost contact. Only you can tell which.",
              "if there is a bridge, power off and seat it fully on both cards. If there is meant "
              "to be none, set nvlinks to 0 in an --expect file."}}));
  }
}

std::string state_shortage(const Shortage& shortage) {
  std::string text = fmt::format("GPU {} has {} of its {} NVLinks active", shortage.gpu(),
                                 shortage.active, shortage.meant);
  if (shortage.missed.reference == Reference::expect) text += ", by the --expect file's count";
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
  Finding finding = falling_short(first.missed, {}, {});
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
  auto causes = link_down_causes(profile.model != nullptr && !profile.is_module());
  if (inquiry.in_guest() && first.missed.reference == Reference::model) {
    causes.insert(
        causes.begin(),
        {"The host gives this virtual machine only some of the board's NVLinks or switches.",
         tenants_fix(true), Confidence::likely});
  }
  inquiry.add(Code::nvlink_down, with_causes(std::move(finding), causes));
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

}  // namespace

void find_nvlinks_down(Inquiry& inquiry) {
  std::map<int, std::vector<Shortage>> direct;
  for (const Shortage& shortage : find_shortages(inquiry)) {
    inquiry.as_built().restore_nvlinks(shortage.gpu(), shortage.lost());
    if (is_direct_linked(*shortage.profile)) {
      direct[bridge_group(inquiry, *shortage.profile)].push_back(shortage);
    } else {
      file_shortage(inquiry, {&shortage, 1}, {});
    }
  }
  for (const auto& [group, ends] : direct) file_direct(inquiry, ends);
  find_missing_bridges(inquiry);
}

}  // namespace gpuvet::judge
