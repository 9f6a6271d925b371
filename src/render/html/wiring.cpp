#include <cmath>

#include "model/topology.hpp"
#include "model/values/text.hpp"
#include "render/html/floor_plan.hpp"
#include "render/matrix.hpp"

namespace gpuvet::render::web {
namespace {

constexpr double bar_height = 22;

bool tells_of_nvlink(const Machine& machine) {
  bool told = false;
  for (const Gpu& gpu : machine.gpus) told = told || gpu.nvlinks;
  for (const PeerFacts& facts : machine.peers) told = told || !facts.label.empty();
  return told;
}

class Wiring {
 public:
  Wiring(const Report& report, const GpuList& gpus)
      : report_(report), suspects_(suspects_of(report)), plan_(report.machine, gpus, suspects_) {}

  void show(Markup& out) {
    out.start_drawing("wiring", "How the GPUs are wired",
                      plan_.bottom + (plan_.bar.empty() ? 0 : bar_height + 2));
    if (plan_.roomy) {
      show_host_tree(out);
    } else {
      show_host_rails(out);
    }
    show_nvlinks(out);
    for (const Suspect& suspect : suspects_) {
      if (suspect.part == Part::pair) show_pair(out, suspect);
    }
    for (const GpuBox& box : plan_.boxes) show_gpu(out, box);
    out.append(badges_);
    out.add("</svg>\n");
    show_key(out);
  }

 private:
  const Suspect* suspect_at(Part part, int gpu) const {
    for (const Suspect& suspect : suspects_) {
      if (suspect.part == part && (suspect.gpu == gpu || part == Part::fabric)) return &suspect;
    }
    return nullptr;
  }

  /// The mark then takes its place, since dashes do not show over a line.
  bool is_marked(const Arc& arc) const {
    return plan_.bar.empty() &&
           std::any_of(suspects_.begin(), suspects_.end(), [&](const Suspect& each) {
             return each.part == Part::pair &&
                    std::minmax(each.gpu, each.other) ==
                        std::minmax(arc.from->gpu->index, arc.to->gpu->index);
           });
  }

  /// Opens the group of one part, which is a mark when it has a suspect.
  void start_part(Markup& out, const Suspect* suspect, double badge_x, double badge_y) {
    if (suspect == nullptr) return out.add("<g>");
    const std::string_view tone = class_of(suspect->tone);
    out.add("<g class='mark {}'><title>{}</title>",
            {tone, suspect_phrase(*suspect, {suspect->gpu})});
    const Pattern round =
        "<g class='{}'><path class='solid badge' d='M{} {}m-7 0a7 7 0 1 0 14 0a7 7 0 1 0 -14 0'/>";
    const Pattern pointed = "<g class='{}'><path class='solid badge' d='M{} {}m0 -10l9 16h-18z'/>";
    badges_.add(suspect->tone == Tone::bad ? round : pointed, {tone, badge_x, badge_y});
    badges_.add("<text class='sign' x='{}' y='{}'>{}</text></g>",
                {badge_x, badge_y + 4, sign_of(suspect->tone)});
  }

  static void show_box(Markup& out, std::string_view kind, double left, double right, double top,
                       std::string_view name) {
    out.add(
        "<rect class='box {}' x='{}' y='{}' width='{}' height='{}' rx='4'/><text x='{}' "
        "y='{}'>{}</text>",
        {kind, left, top, right - left, bar_height, (left + right) / 2, top + 14.5, name});
  }

  /// One past the last seat from `first` on that is `alike`.
  template <class Alike>
  std::size_t end_of_run(std::size_t first, Alike alike) const {
    std::size_t end = first + 1;
    while (end < plan_.boxes.size() && alike(*plan_.boxes[first].gpu, *plan_.boxes[end].gpu)) ++end;
    return end;
  }

  void show_host_tree(Markup& out) {
    for (std::size_t first = 0, end = 0; first < plan_.boxes.size(); first = end) {
      end = end_of_run(
          first, [](const Gpu& one, const Gpu& other) { return one.numa_node == other.numa_node; });
      const std::optional<int> node = plan_.boxes[first].gpu->numa_node;
      const double left = plan_.boxes[first].x - plan_.pitch / 2 + 3;
      const double right = plan_.boxes[end - 1].x + plan_.pitch / 2 - 3;
      const std::string number = std::to_string(node.value_or(0));
      show_box(out, "host", left, right, 1,
               !node ? "Host" : (right - left > 100 ? "Host, NUMA " : "N") + number);
    }
    for (std::size_t first = 0, end = 0; first < plan_.boxes.size(); first = end) {
      end = end_of_run(first, [](const Gpu& one, const Gpu& other) {
        return !switch_above(one).empty() && switch_above(one) == switch_above(other);
      });
      const bool has_switch = !switch_above(*plan_.boxes[first].gpu).empty();
      const Suspect* above = nullptr;
      for (std::size_t at = first; at < end; ++at) {
        const GpuBox& box = plan_.boxes[at];
        const Suspect* own = suspect_at(Part::host_link, box.gpu->index);
        const Suspect* path = suspect_at(Part::uplink, box.gpu->index);
        // A narrow bridge under a shared switch is on this GPU's branch alone.
        const bool branch = !has_switch || (end - first > 1 && box.gpu->state.pcie_path.size() > 3);
        if (!branch && above == nullptr) above = path;
        show_host_link(out, box, has_switch ? 50 + bar_height : 1 + bar_height,
                       own == nullptr && branch ? path : own);
      }
      if (!has_switch) continue;
      const double middle = (plan_.boxes[first].x + plan_.boxes[end - 1].x) / 2;
      start_part(out, above, middle, 37);
      out.add("<path class='link' d='M{} {}V50'/>", {middle, 1 + bar_height});
      if (above != nullptr)
        show_pcie(out, middle + (middle < drawing_width / 2 ? 26 : -26), 35,
                  narrowest_above(*plan_.seat_of(above->gpu)->gpu));
      out.add("</g>");
      const double left = plan_.boxes[first].x - plan_.width / 2;
      const double right = plan_.boxes[end - 1].x + plan_.width / 2;
      show_box(out, "small", left, right, 50, right - left > 60 ? "PCIe switch" : "switch");
    }
  }

  void show_host_link(Markup& out, const GpuBox& box, double from, const Suspect* suspect) {
    const Gpu& gpu = *box.gpu;
    // An idle link sleeps, which would look like a fault.
    const std::optional<PcieLink> loaded = loaded_link(report_, gpu);
    const std::optional<PcieLink> link = loaded ? loaded : gpu.state.pcie;
    as_found_ = as_found_ || (link && !loaded && !gpu.c2c && link != gpu.pcie_maximum);
    start_part(out, suspect, box.x, from + 10);
    out.add("<path class='link' d='M{} {}V{}'/>", {box.x, from, box.top});
    if (gpu.c2c) {
      show_label(out, box.x, box.top - 20, "C2C");
    } else {
      const bool upstream = suspect != nullptr && suspect->part == Part::uplink;
      show_pcie(out, box.x, box.top - 22, upstream ? narrowest_above(gpu) : link);
    }
    out.add("</g>");
  }

  std::optional<PcieLink> narrowest_above(const Gpu& gpu) const {
    const GpuState* state = &gpu.state;
    for (const GpuState& each : report_.seen.states) {
      if (each.gpu == gpu.index && each.moment == Moment::host_load) state = &each;
    }
    const auto narrowest = narrowest_link(*state);
    return narrowest ? std::optional(narrowest->link) : std::nullopt;
  }

  static void show_pcie(Markup& out, double x, double y, std::optional<PcieLink> link) {
    if (!link) return;
    const std::string text = to_string(*link);
    const std::size_t space = text.find(' ');
    show_label(out, x, y, text.substr(0, space));
    show_label(out, x, y + 11, text.substr(space + 1));
  }

  static void show_label(Markup& out, double x, double y, const std::string& text) {
    const double width = 4 + 6 * static_cast<double>(std::min<std::size_t>(text.size(), 6));
    out.add(
        "<rect class='paper' x='{}' y='{}' width='{}' height='12'/><text class='label' x='{}' "
        "y='{}'>{}</text>",
        {x - width / 2, y - 9.3, width, x, y, text.size() > 6 ? "?" : text});
  }

  void show_host_rails(Markup& out) {
    show_box(out, "host", 1, drawing_width - 1, 1, "Host");
    out.add("<path class='link' d='M6 {}V{}", {1 + bar_height, plan_.boxes.back().top - 16});
    for (std::size_t at = 0; at < plan_.boxes.size(); ++at) {
      if (at + 1 == plan_.boxes.size() || plan_.boxes[at + 1].top > plan_.boxes[at].top)
        out.add("M6 {}H{}", {plan_.boxes[at].top - 16, plan_.boxes[at].x});
    }
    out.add("'/>");
    for (const GpuBox& box : plan_.boxes) {
      const Suspect* own = suspect_at(Part::host_link, box.gpu->index);
      start_part(out, own != nullptr ? own : suspect_at(Part::uplink, box.gpu->index), box.x,
                 box.top - 15);
      out.add("<path class='link' d='M{} {}v-16'/></g>", {box.x, box.top});
    }
  }

  void show_nvlinks(Markup& out) {
    for (const Arc& arc : plan_.arcs) {
      if (is_marked(arc)) continue;
      out.add("<path class='link nvlink{}' d='", {arc.links == 1 ? " single" : ""});
      add_curve(out, *arc.from, *arc.to, 0);
      out.add("'/>");
    }
    for (const Arc& arc : plan_.arcs)
      show_label(out, (arc.from->x + arc.to->x) / 2, plan_.apex(*arc.from, *arc.to) + 3.5,
                 std::to_string(arc.links));
    double rail = 0;
    for (const GpuBox& box : plan_.boxes) {
      const Suspect* suspect = suspect_at(Part::nvlinks, box.gpu->index);
      if (box.switched == 0 && suspect == nullptr) continue;
      const double from = box.top + plan_.height;
      const double to = !plan_.roomy ? from + 16 : (plan_.bar.empty() ? from + 34 : plan_.bottom);
      if (!plan_.roomy && !plan_.bar.empty() && to > rail) {
        rail = to;
        out.add("<path class='link nvlink' d='M{} {}H{}V{}'/>",
                {box.x, rail, drawing_width - 6, plan_.bottom});
      }
      start_part(out, suspect, box.x, from + (plan_.roomy ? 12 : 15));
      out.add("<path class='link nvlink' d='M{} {}V{}'/>", {box.x, from, to});
      const std::size_t all = box.gpu->nvlinks ? box.gpu->nvlinks->size() : 0;
      const int active = all > 0 ? active_nvlinks(*box.gpu) : box.switched;
      const bool short_of = suspect != nullptr && static_cast<std::size_t>(active) < all;
      if (plan_.roomy && (active > 0 || short_of)) {
        show_label(out, box.x, plan_.bar.empty() ? to + 6 : to - 9,
                   joined({std::to_string(active), short_of ? std::to_string(all) : ""}, "/"));
      }
      out.add("</g>");
    }
    if (plan_.bar.empty()) return;
    start_part(out, suspect_at(Part::fabric, 0), 20, plan_.bottom + bar_height / 2);
    show_box(out, "fabric", plan_.roomy ? plan_.boxes.front().x - plan_.pitch / 2 + 3 : 1,
             plan_.roomy ? plan_.boxes.back().x + plan_.pitch / 2 - 3 : drawing_width - 1,
             plan_.bottom, plan_.bar);
    out.add("</g>");
  }

  /// From under one GPU to under another, with each end `inset` towards the other.
  void add_curve(Markup& out, const GpuBox& from, const GpuBox& to, double inset) const {
    const double shift = std::copysign(inset, to.x - from.x);
    const double middle = (from.x + to.x) / 2;
    const double low = plan_.apex(from, to);
    out.add("M{} {}Q{} {} {} {}Q{} {} {} {}",
            {from.x + shift, from.top + plan_.height, from.x + shift, low, middle, low,
             to.x - shift, low, to.x - shift, to.top + plan_.height});
  }

  void show_pair(Markup& out, const Suspect& suspect) {
    const GpuBox* from = plan_.seat_of(suspect.gpu);
    const GpuBox* to = plan_.seat_of(suspect.other);
    if (from == nullptr || to == nullptr) return;
    const bool direct =
        plan_.bar.empty() && route_between(report_.machine, suspect.gpu, suspect.other).nvlinks > 0;
    const double inset = direct ? 0 : std::min(plan_.width / 4, 8.0);
    // Halfway can be the link of a GPU between them, which the badge would seem to blame.
    const long seats_apart = std::lround((to->x - from->x) / plan_.pitch);
    const bool on_link = !plan_.bar.empty() && seats_apart != 0 && seats_apart % 2 == 0;
    start_part(out, &suspect, (from->x + to->x + (on_link ? plan_.pitch : 0)) / 2,
               plan_.apex(*from, *to) - (on_link ? 2 : 0));
    out.add("<path class='link' d='");
    add_curve(out, *from, *to, inset);
    out.add("'/>");
    const double shift = std::copysign(inset, to->x - from->x);
    const Pattern head = "<path class='solid' d='M{} {}l5.5 10h-11z'/>";
    if (suspect.forward) out.add(head, {to->x - shift, to->top + plan_.height});
    if (suspect.backward) out.add(head, {from->x + shift, from->top + plan_.height});
    out.add("</g>");
  }

  void show_gpu(Markup& out, const GpuBox& box) {
    const Gpu& gpu = *box.gpu;
    start_part(out, suspect_at(Part::gpu, gpu.index), box.x + plan_.width / 2 - 3, box.top - 2);
    out.add("<rect class='box gpu' x='{}' y='{}' width='{}' height='{}' rx='4'/>",
            {box.x - plan_.width / 2, box.top, plan_.width, plan_.height});
    if (plan_.roomy) out.add("<text class='tiny' x='{}' y='{}'>GPU</text>", {box.x, box.top + 13});
    out.add("<text class='{}' x='{}' y='{}'>{}</text></g>",
            {plan_.roomy ? "index" : "", box.x, box.top + plan_.height - 6.5, gpu.index});
  }

  void show_key(Markup& out) const {
    out.add("<ul class='key'>");
    for (std::size_t first = 0, end = 0; first < suspects_.size(); first = end) {
      const Suspect& suspect = suspects_[first];
      std::vector<int> gpus;
      for (; end < suspects_.size() && suspects_[end].finding == suspect.finding; ++end)
        gpus.push_back(suspects_[end].gpu);
      out.add("<li>");
      show_chip(out, {suspect.tone == Tone::bad ? "fail" : "warn", suspect.tone});
      out.add(" {}: <a href='#finding-{}'>{}</a>",
              {suspect_phrase(suspect, gpus), suspect.finding + 1,
               name_of(report_.findings[suspect.finding].code)});
    }
    out.add(
        "</ul><p class='note'>{}</p>",
        {joined(
            {nvlink_remark(),
             as_found_ ? "PCIe links are as found; an idle one may run at a lower generation." : "",
             plan_.roomy ? "" : "PCIe switches and NUMA nodes are left out."},
            " ")});
  }

  const char* nvlink_remark() const {
    if (!plan_.arcs.empty() || (plan_.roomy && !plan_.bar.empty()))
      return "Lines under the GPUs are NVLink, with the number of active links.";
    if (!plan_.bar.empty()) return "Lines under the GPUs are NVLink.";
    if (plan_.boxes.size() == 1) return "";
    return tells_of_nvlink(report_.machine) ? "No NVLink joins these GPUs."
                                            : "Whether NVLink joins these GPUs is unknown.";
  }

  const Report& report_;
  std::vector<Suspect> suspects_;
  FloorPlan plan_;
  bool as_found_ = false;
  Markup badges_{false};  ///< drawn last, so that no line crosses one
};

}  // namespace

void show_wiring(Markup& out, const Report& report) {
  const GpuList gpus = gpus_used(report);
  if (gpus.empty() || gpus.size() > most_gpus_in_matrix || !report.expected_rates.empty()) return;
  // Bare figures show no wiring, and GPUs drawn unjoined would say that there is none.
  const bool known = tells_of_nvlink(report.machine) || gpus.front()->state.pcie;
  if (!known && report.request.command == Command::explain) return;
  out.add("<figure><h3>Wiring</h3>");
  Wiring(report, gpus).show(out);
  out.add("</figure>\n");
}

}  // namespace gpuvet::render::web
