#pragma once

// Turns JSON text into events. nlohmann's lexer takes a letter at a time, which was two thirds of
// the time of `compare`. This one hands out views of the text, and leaves to that library all that
// is not plain: escapes, UTF-8, and numbers that no double holds.

#include <algorithm>
#include <array>
#include <charconv>

#include "model/json/tree.hpp"
#include "model/values/usage_error.hpp"

namespace gpuvet::json {

/// Bad syntax, as opposed to a value that does not fit its field.
class SyntaxError : public UsageError {
 public:
  using UsageError::UsageError;
};

/// Those that stand for themselves in a string.
inline constexpr auto plain_letters = [] {
  std::array<bool, 256> plain{};
  for (std::size_t letter = ' '; letter <= '~'; ++letter)
    plain[letter] = letter != '"' && letter != '\\';
  return plain;
}();

/// `Listener` hears each value, key and bracket in turn. It must throw on nesting that is too deep.
template <class Listener>
class Scanner {
 public:
  Scanner(std::string_view text, Listener& listener)
      : text_(text), at_(text.starts_with("\xEF\xBB\xBF") ? 3 : 0), listener_(listener) {}

  /// Throws SyntaxError.
  void scan() {
    value();
    pass_blanks();
    if (at_ < text_.size()) refuse("nothing more");
  }

 private:
  char next() const { return at_ < text_.size() ? text_[at_] : '\0'; }

  template <class Test>
  bool pass_while(Test test) {
    const std::size_t start = at_;
    std::size_t end = start;
    while (end < text_.size() && test(text_[end])) ++end;
    at_ = end;
    return end > start;
  }

  void pass_blanks() {
    if (next() > ' ') return;
    pass_while(
        [](char each) { return each == ' ' || each == '\n' || each == '\t' || each == '\r'; });
  }

  void pass_digits() {
    if (!pass_while([](char each) { return each >= '0' && each <= '9'; })) refuse("a digit");
  }

  bool pass(char letter) {
    if (next() != letter) return false;
    ++at_;
    return true;
  }

  bool pass_mark(char mark) {
    pass_blanks();
    return pass(mark);
  }

  void pass_word(std::string_view word) {
    if (!text_.substr(at_).starts_with(word)) refuse("a value");
    at_ += word.size();
  }

  void value() {
    pass_blanks();
    const char first = next();
    if (pass('{')) return object();
    if (pass('[')) return list();
    if (pass('"')) return listener_.string(rest_of_string());
    if (first == '-' || (first >= '0' && first <= '9')) return number();
    pass_word(first == 't' ? "true" : first == 'f' ? "false" : "null");
    first == 'n' ? listener_.null() : listener_.boolean(first == 't');
  }

  void object() {
    listener_.start_object();
    if (pass_mark('}')) return listener_.end_object();
    do {
      if (!pass_mark('"')) refuse("a key in quotes");
      listener_.key(rest_of_string());
      if (!pass_mark(':')) refuse("':'");
      value();
    } while (pass_mark(','));
    if (!pass('}')) refuse("',' or '}'");
    listener_.end_object();
  }

  void list() {
    listener_.start_array();
    if (pass_mark(']')) return listener_.end_array();
    do {
      value();
    } while (pass_mark(','));
    if (!pass(']')) refuse("',' or ']'");
    listener_.end_array();
  }

  /// The view lasts until the next string.
  std::string_view rest_of_string() {
    const std::size_t start = at_;
    pass_while([](char each) { return plain_letters[static_cast<unsigned char>(each)]; });
    if (pass('"')) return {text_.data() + start, at_ - 1 - start};
    while (at_ < text_.size() && next() != '"') at_ += next() == '\\' ? 2U : 1U;
    if (!pass('"')) refuse("'\"'");
    decoded_ =
        decode(start - 1, "a string of UTF-8, with sound escapes").template get<std::string>();
    return decoded_;
  }

  void number() {
    const std::size_t start = at_;
    const bool negative = pass('-');
    if (!pass('0')) pass_digits();
    const std::size_t whole_end = at_;
    if (pass('.')) pass_digits();
    if (pass('e') || pass('E')) {
      if (!pass('+')) pass('-');
      pass_digits();
    }
    const std::string_view digits(text_.data() + start, at_ - start);
    const auto fits = [&](auto& number) {
      return std::from_chars(digits.begin(), digits.end(), number).ec == std::errc{};
    };
    if (std::uint64_t natural = 0; at_ == whole_end && !negative && fits(natural))
      return listener_.number_unsigned(natural);
    if (std::int64_t integer = 0; at_ == whole_end && fits(integer))
      return listener_.number_integer(integer);
    double real = 0;
    if (!fits(real)) real = decode(start, "a number within range").template get<double>();
    listener_.number_float(real, digits);
  }

  /// The value that was just passed.
  Tree decode(std::size_t start, std::string_view wanted) {
    Tree decoded = Tree::parse(text_.data() + start, text_.data() + at_, nullptr, false);
    if (!decoded.is_discarded()) return decoded;
    at_ = start;
    refuse(wanted);
  }

  [[noreturn]] void refuse(std::string_view wanted) const {
    if (at_ >= text_.size()) throw SyntaxError("not valid JSON: it ends too early");
    const std::string_view before = text_.substr(0, at_);
    throw SyntaxError("not valid JSON: expected " + std::string(wanted) + " at line " +
                      std::to_string(1 + std::ranges::count(before, '\n')) + ", column " +
                      std::to_string(at_ - before.rfind('\n')));
  }

  std::string_view text_;
  std::size_t at_;
  Listener& listener_;
  std::string decoded_;
};

}  // namespace gpuvet::json
