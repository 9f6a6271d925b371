#include "import/text/documents.hpp"

#include "import/text/clean_up.hpp"
#include "import/text/words.hpp"

namespace gpuvet::importer {
namespace {

/// Follows the brackets of JSON text without parsing it.
class Brackets {
 public:
  /// Reads on until the outermost bracket closes, and returns how much it read.
  std::size_t read(std::string_view text) {
    bool quoted = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
      const char letter = text[at];
      if (letter == '"') quoted = !quoted;
      if (quoted && letter == '\\') ++at;
      if (!quoted && follow(letter, length_ + at + 1)) return at + 1;
    }
    length_ += text.size();
    return text.size();
  }

  bool open() const { return !closers_.empty(); }

  /// `json`, which is all that was read, closed after its last whole part.
  std::string repaired(const std::string& json) const {
    if (whole_length_ == 0) return {};
    return json.substr(0, whole_length_) +
           std::string(whole_closers_.rbegin(), whole_closers_.rend());
  }

 private:
  static constexpr std::size_t most_depth = 64;
  /// Objects keep their order when parsed, at a cost that is the square of their size.
  static constexpr std::size_t most_keys = 256;
  /// Deeper down lie the insides of a test or a GPU, and half of one would mislead.
  static constexpr std::size_t whole_part_depth = 3;

  void mark_whole(std::size_t length) {
    whole_length_ = length;
    whole_closers_ = closers_;
  }

  bool follow(char letter, std::size_t length) {
    if (letter == '{' || letter == '[') {
      closers_ += letter == '{' ? '}' : ']';
      keys_.push_back(0);
      check_limit(closers_.size(), most_depth, "levels of JSON nesting");
    }
    // Each object can become a structure hundreds of times its size.
    if (letter == '{') check_limit(++objects_, most_figures, "JSON objects");
    if (!open()) return false;
    if (letter == ':') check_limit(++keys_.back(), most_keys, "keys in one JSON object");
    if (letter == ',' && closers_.size() < whole_part_depth) mark_whole(length - 1);
    if (letter != '}' && letter != ']') return false;
    closers_.pop_back();
    keys_.pop_back();
    if (closers_.size() <= whole_part_depth &&
        (closers_.ends_with(']') || closers_.size() < whole_part_depth)) {
      mark_whole(length);
    }
    return !open();
  }

  std::string closers_;
  std::vector<std::size_t> keys_;
  std::size_t objects_ = 0;
  std::size_t length_ = 0;
  std::size_t whole_length_ = 0;
  std::string whole_closers_;
};

bool opens_document(std::string_view line) {
  return line == "{" || line.starts_with("{\"") || line.starts_with("{ \"");
}

/// Whether a line inside a document belongs to it, and not to another program that wrote between.
bool continues_document(std::string_view line) {
  const std::size_t start = line.find_first_not_of("{}[], ");
  if (start == std::string_view::npos || line[start] == '"') return true;
  line.remove_prefix(start);
  return has(names("true", "false", "null", "true,", "false,", "null,"), line) ||
         (made_of(line, "0123456789.eE+-,[] ") && (!contains(line, " ") || contains(line, ",")));
}

}  // namespace

std::optional<Document> whole_document(std::string_view text) {
  text = trim(text);
  // A list is not a document, but one that is nested too deep is refused for that.
  if (!text.starts_with('{') && !text.starts_with("[[")) return std::nullopt;
  Brackets brackets;
  if (!text.starts_with('{')) text = text.substr(0, text.find_first_not_of('['));
  const bool whole = brackets.read(text) == text.size() && !brackets.open();
  if (!whole) return std::nullopt;
  // Only a document that nothing was written into can be taken as it is.
  for (std::string_view rest = text; !rest.empty();) {
    if (!continues_document(trim(take_line(rest)))) return std::nullopt;
  }
  return Document{std::string(text)};
}

std::string without_documents(std::string_view lines,
                              const std::function<bool(const Document&)>& claim) {
  std::string others;
  std::string held;  // the lines of the open document, in case nobody claims it
  std::string json;
  Brackets brackets;
  const auto finish = [&] {
    const bool cut = brackets.open();
    if (!claim({cut ? brackets.repaired(json) : json, cut})) others += held;
    held.clear();
    json.clear();
    brackets = {};
  };
  while (!lines.empty()) {
    const std::string_view line = take_line(lines);
    const std::string_view bare = without_prefixes(line);
    const bool inside = brackets.open() ? continues_document(bare) : opens_document(bare);
    (inside ? held : others).append(line).push_back('\n');
    if (!inside) continue;
    json += bare.substr(0, brackets.read(bare));
    if (!brackets.open()) finish();
  }
  if (brackets.open()) finish();
  return others;
}

}  // namespace gpuvet::importer
