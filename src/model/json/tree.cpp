#include "model/json/tree.hpp"

#include <utility>

#include "model/json/refusals.hpp"

namespace gpuvet::json {
namespace {

/// Counted beforehand, because the parser's own callback takes quadratic time over long lists.
bool nests_too_deep(std::string_view text) {
  std::ptrdiff_t depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '"') quoted = !quoted;
    if (quoted && letter == '\\') ++i;
    if (!quoted && (letter == ']' || letter == '}')) --depth;
    if (!quoted && (letter == '[' || letter == '{') && std::cmp_greater(++depth, deepest))
      return true;
  }
  return false;
}

}  // namespace

Tree parse_tree(std::string_view text) {
  if (nests_too_deep(text)) refuse_depth();
  try {
    return Tree::parse(text.data(), text.data() + text.size());
  } catch (const Tree::exception& error) {
    const std::string_view message = error.what();
    refuse_syntax(message.substr(message.find("] ") + 2, 200));
  }
}

}  // namespace gpuvet::json
