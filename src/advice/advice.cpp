#include "advice/advice.hpp"

#include "advice/table_file.hpp"

namespace gpuvet::advice {

GPUVET_JSON_FIELDS(Advice, findings, based_on, when, cause, fix)

namespace {

void fill_placeholders(std::string& text, const Values& values) {
  for (std::size_t open = text.find('{'); open != std::string::npos; open = text.find('{', open)) {
    const std::size_t close = text.find('}', open);
    if (close == std::string::npos) return;
    const auto value = values.find(text.substr(open + 1, close - open - 1));
    if (value == values.end()) {
      open = close;
      continue;
    }
    text.replace(open, close - open + 1, value->second);
    // A value can be the user's own text, whose braces are not placeholders.
    open += value->second.size();
  }
}

}  // namespace

const std::map<std::string, Advice>& all_advice() {
  static const auto all = [] {
    std::map<std::string, Advice> rows;
    for (const EmbeddedFile& file : advice_files()) {
      std::map<std::string, Advice> of_file;
      read_table(file, of_file);
      rows.merge(of_file);
    }
    for (auto& [id, row] : rows) {
      const auto base = rows.find(row.based_on);
      if (base == rows.end()) continue;
      if (row.cause.empty()) row.cause = base->second.cause;
      if (row.fix.empty()) row.fix = base->second.fix;
    }
    return rows;
  }();
  return all;
}

Advice look_up(const std::string& id, const Values& values) {
  const auto found = all_advice().find(id);
  if (found == all_advice().end()) {
    return {.cause = "gpuvet lacks the advice '" + id + "', which is a bug in gpuvet.",
            .fix = "go by the evidence, and report the bug."};
  }
  Advice row = found->second;
  fill_placeholders(row.cause, values);
  fill_placeholders(row.fix, values);
  return row;
}

}  // namespace gpuvet::advice
