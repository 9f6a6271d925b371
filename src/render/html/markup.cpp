#include "render/html/markup.hpp"

#include <algorithm>
#include <cmath>

#include "model/embedded.hpp"
#include "model/values/text.hpp"

namespace gpuvet::render::web {

Filling as_list(std::string_view text) {
  Filling list(text);
  list.is_list = true;
  return list;
}

void Markup::add(Pattern pattern, std::initializer_list<Filling> fillings) {
  std::string_view rest = pattern.text;
  for (const Filling& filling : fillings) {
    const std::size_t hole = rest.find("{}");
    html_ += rest.substr(0, hole);
    rest = hole == std::string_view::npos ? "" : rest.substr(hole + 2);
    if (filling.is_number) {
      add_number(filling.number);
    } else if (filling.is_list) {
      for (const std::string_view item : split(filling.text, ',')) {
        if (item.data() != filling.text.data()) html_ += ",<wbr>";
        add_text(item);
      }
    } else {
      add_text(filling.text);
    }
  }
  html_ += rest;
}

void Markup::add_text(std::string_view text) {
  for (const char letter : printable(text)) {
    if (contains("&<>\"'", {&letter, 1})) {
      html_.append("&#").append(std::to_string(int{letter})).append(";");
    } else {
      html_ += letter;
    }
  }
}

void Markup::add_number(double number) {
  const long tenths = std::isnan(number) ? 0 : std::lround(std::clamp(number, -1e8, 1e8) * 10);
  if (tenths < 0) html_ += '-';
  html_ += std::to_string(std::abs(tenths) / 10);
  if (tenths % 10 != 0) html_.append(".").append(std::to_string(std::abs(tenths) % 10));
}

void Markup::prose(std::string_view text) {
  const std::vector<std::string_view> pieces = split(text, '`');
  if (pieces.size() % 2 == 0) return add_text(text);
  for (std::size_t at = 0; at < pieces.size(); ++at) {
    add(at % 2 == 0 ? Pattern("{}") : Pattern("<code>{}</code>"), {pieces[at]});
  }
}

void Markup::style_sheet() {
  html_.append("<style>\n").append(style_files().front().bytes).append("</style>\n");
}

void Markup::section(std::string_view id, std::string_view title, const Markup& body) {
  if (body.empty()) return;
  add("<section id='{}'><h2>{}", {id, title});
  if (simulated_) add(" <span class='tag'>simulated</span>");
  add("</h2>\n");
  append(body);
  add("</section>\n");
}

void Markup::start_drawing(std::string_view kind, std::string_view description, double height) {
  add("<svg class='drawing {}' role='img' aria-label='{}' viewBox='0 0 {} {}'>",
      {kind, description, drawing_width, height + (simulated_ ? 12 : 0)});
  if (simulated_)
    add("<text class='tiny end' x='{}' y='{}'>SIMULATED</text>", {drawing_width - 2, height + 9});
}

double share_between(double value, double low, double high) {
  // Halved, so that the difference of two huge figures stays finite.
  const double share = (value / 2 - low / 2) / (high / 2 - low / 2);
  return share > 0 ? std::min(share, 1.0) : 0;
}

}  // namespace gpuvet::render::web
