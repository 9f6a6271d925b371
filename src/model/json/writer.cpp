#include "model/json/writer.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "model/json/tree.hpp"

namespace gpuvet::json {
namespace {

constexpr std::size_t piece_size = 1U << 16U;

template <class Number>
void append_number(std::string& text, Number value) {
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
}

}  // namespace

void Writer::open(char bracket, bool roomy) {
  text_ += bracket;
  Level level{roomy && (levels_.empty() ? indented_ : levels_.back().roomy)};
  if (!levels_.empty() && levels_.back().later != nullptr) {
    level.later = levels_.back().later;
    level.path = levels_.back().path + '/' + levels_.back().key;
  }
  levels_.push_back(std::move(level));
}

void Writer::restore(const LaterValues& later) {
  levels_.back().later = later.members.empty() ? nullptr : &later;
  levels_.back().path.clear();
}

std::vector<LaterValues::Member> Writer::later_members() const {
  const Level& level = levels_.back();
  std::vector<LaterValues::Member> members;
  if (level.later == nullptr) return members;
  const auto [first, last] = level.later->members.equal_range(level.path);
  for (auto each = first; each != last; ++each) members.push_back(each->second);
  return members;
}

void Writer::close(char bracket) {
  const bool own_line = levels_.back().roomy && levels_.back().count > 0;
  levels_.pop_back();
  if (own_line) new_line();
  text_ += bracket;
  if (text_.size() < piece_size) return;
  sink_(text_);
  text_.clear();
}

void Writer::begin_item() {
  Level& level = levels_.back();
  if (level.count > 0) text_ += level.roomy ? "," : ", ";
  if (level.later != nullptr) level.key = std::to_string(level.count);
  ++level.count;
  if (level.roomy) new_line();
}

void Writer::begin_member(std::string_view key) {
  begin_item();
  if (levels_.back().later != nullptr) levels_.back().key = key;
  text_.append(1, '"').append(key).append("\": ");
}

void Writer::begin_entry(std::string_view key) {
  begin_item();
  text(key);
  text_ += ": ";
}

void Writer::whole(std::int64_t value) { append_number(text_, value); }
void Writer::whole(std::uint64_t value) { append_number(text_, value); }

void Writer::real(double value) {
  if (!std::isfinite(value)) {
    text_ += "null";
    return;
  }
  const std::size_t start = text_.size();
  append_number(text_, value);
  if (text_.find_first_of(".e", start) == std::string::npos) text_ += ".0";
}

void Writer::text(std::string_view value) {
  const auto plain = [](char letter) {
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
  };
  if (std::all_of(value.begin(), value.end(), plain)) {
    text_.append(1, '"').append(value).append(1, '"');
  } else {
    text_ += Tree(value).dump(-1, ' ', true, Tree::error_handler_t::replace);
  }
}

void Writer::finish() {
  sink_(text_ += '\n');
  text_.clear();
}

}  // namespace gpuvet::json
