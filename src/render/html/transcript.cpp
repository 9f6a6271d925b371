#include "model/values/text.hpp"
#include "render/html/parts.hpp"

namespace gpuvet::render::web {
namespace {

void show_line(Markup& out, const Row& cells) {
  const bool heading = !cells.empty() && cells.front().tone == Tone::strong;
  out.add(heading ? Pattern("<h3>") : Pattern("<p class='line'>"));
  for (const Cell& cell : cells)
    out.add("<span class='{}'>{}</span> ", {class_of(cell.tone), cell.text});
  out.add(heading ? Pattern("</h3>\n") : Pattern("</p>\n"));
}

void show_hanging(Markup& out, const Cell& lead, const Cell& text) {
  const std::string name(trim(lead.text));
  if (name.empty() && text.tone == Tone::faint)
    return out.add("<p class='note'>{}</p>\n", {text.text});
  if (lead.tone >= Tone::good) {
    out.add("<p class='proof'>");
    show_chip(out, {name, lead.tone});
  } else {
    out.add("<p class='fact'><b>{}</b>", {name});
  }
  out.add(" <span>{}</span></p>\n", {arrowed(text.text)});
}

void show_table(Markup& out, const Table& table) {
  out.add("<div class='scroll' tabindex='0'><table>");
  bool head = true;
  for (const Row& row : table.rows) {
    // Headings are faint, but for a title among them.
    for (const Cell& cell : row) {
      head = head && (cell.text.empty() || cell.tone == Tone::faint || cell.tone == Tone::strong);
    }
    out.add("<tr>");
    std::size_t at = 0;
    for (const Cell& cell : row) {
      const bool left = at < table.columns.size() && table.columns[at].align == Align::left;
      out.add(head ? Pattern("<th") : Pattern("<td"));
      const std::string classes =
          joined({left ? "left" : "", head ? "" : std::string(class_of(cell.tone))}, " ");
      if (!classes.empty()) out.add(" class='{}'", {classes});
      if (cell.span > 1) out.add(" colspan='{}'", {cell.span});
      out.add(">{}", {trim(cell.text)});
      at += cell.span;
    }
    out.add("\n");
  }
  out.add("</table></div>\n");
}

}  // namespace

// Headings and drawings say that they are simulated, so the text's titles need not.
Transcript::Transcript() : page_({}, false, &blocks_) {}

Transcript::~Transcript() = default;

void Transcript::show(Markup& out) const {
  for (const auto& [kind, table] : blocks_) {
    if (kind == Block::Kind::line) show_line(out, table.rows[0]);
    if (kind == Block::Kind::hanging) show_hanging(out, table.rows[0][0], table.rows[0][1]);
    if (kind == Block::Kind::table) show_table(out, table);
  }
}

}  // namespace gpuvet::render::web
