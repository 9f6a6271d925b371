#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/json/later_values.hpp"
#include "model/values/sink.hpp"

namespace gpuvet::json {

/// JSON text in the making. It goes to the sink in pieces, so a large report is never held twice.
class Writer {
 public:
  /// Without `indented`, all goes on one line.
  Writer(Sink sink, bool indented) : sink_(std::move(sink)), indented_(indented) {}

  /// What is `roomy` gets a line for each of its parts, unless it is inside something that is not.
  void open(char bracket, bool roomy);
  void close(char bracket);
  void begin_item();
  /// `key` needs no escapes.
  void begin_member(std::string_view key);
  void begin_entry(std::string_view key);

  void boolean(bool value) { text_ += value ? "true" : "false"; }
  void whole(std::int64_t value);
  void whole(std::uint64_t value);
  /// Reads back exactly. What is not finite becomes null.
  void real(double value);
  /// In ASCII, so that it cannot drive a terminal. Bytes that are not UTF-8 become U+FFFD.
  void text(std::string_view value);

  void verbatim(std::string_view json) { text_ += json; }

  /// The object that was just opened is the one that `later` belongs to.
  void restore(const LaterValues& later);
  /// The members that the open object had when it was read, and that this gpuvet does not know.
  std::vector<LaterValues::Member> later_members() const;

  /// Ends the line, and hands over the rest.
  void finish();

 private:
  struct Level {
    bool roomy = false;
    std::size_t count = 0;
    const LaterValues* later = nullptr;
    std::string path;  ///< from the owner of `later`
    std::string key;   ///< of the member that is being written, or its place in a list
  };

  void new_line() { text_.append(1, '\n').append(levels_.size(), ' '); }

  Sink sink_;
  bool indented_;
  std::string text_;
  std::vector<Level> levels_;
};

}  // namespace gpuvet::json
