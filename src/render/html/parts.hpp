#pragma once

// The parts that the page is made of. Each adds nothing when it has nothing to show.

#include "render/html/markup.hpp"
#include "render/sections/sections.hpp"

namespace gpuvet::render::web {

void show_verdict(Markup& out, const Report& report);
void show_findings(Markup& out, const Report& report);
/// What was skipped, the notes, and what was not tested.
void show_limits(Markup& out, const Report& report);

void show_wiring(Markup& out, const Report& report);
/// The rates between GPUs, or for `topo` those to expect.
void show_heat_maps(Markup& out, const Report& report);
/// Each check's rates against the expected ones.
void show_rates(Markup& out, const Report& report);
/// Rate against size.
void show_sweeps(Markup& out, const Report& report);
void show_burn_in(Markup& out, const Report& report);
void show_watch(Markup& out, const Report& report);
void show_facts(Markup& out, const Report& report);

void show_bad_nodes(Markup& out, const Report& report);
void show_node_grid(Markup& out, const Report& report);
void show_groups(Markup& out, const Report& report);
void show_crossings(Markup& out, const Report& report);
void show_changes(Markup& out, const Report& report);

/// Parts of the text report, laid out as HTML, so that both formats say the same.
class Transcript {
 public:
  Transcript();
  Transcript(const Transcript&) = delete;
  Transcript& operator=(const Transcript&) = delete;
  ~Transcript();

  Page& page() { return page_; }
  bool empty() const { return blocks_.empty(); }
  void show(Markup& out) const;

 private:
  std::vector<Block> blocks_;
  Page page_;
};

/// The style class of a tone.
std::string_view class_of(Tone tone);
/// A word in a frame, with a sign that tells its tone without colour.
void show_chip(Markup& out, const Cell& word);
/// "×" for bad and "!" for a warning.
std::string_view sign_of(Tone tone);
Tone tone_of(Severity severity);
Cell verdict_cell(Verdict verdict);
/// With "->" as an arrow.
std::string arrowed(std::string text);

}  // namespace gpuvet::render::web
