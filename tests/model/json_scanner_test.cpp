// The scanner, held to nlohmann's parser: it must take the same texts, and make the same of them.

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "model/json/scanner.hpp"

namespace gpuvet::json {
namespace {

class TreeBuilder {
 public:
  Tree root;

  void null() { add(nullptr); }
  void boolean(bool value) { add(value); }
  void number_unsigned(std::uint64_t value) { add(value); }
  void number_integer(std::int64_t value) { add(value); }
  void number_float(double value, std::string_view /*digits*/) { add(value); }
  void string(std::string_view text) { add(std::string(text)); }
  void key(std::string_view name) { key_ = name; }
  void start_array() { open_.push_back(&add(Tree::array())); }
  void start_object() { open_.push_back(&add(Tree::object())); }
  void end_array() { open_.pop_back(); }
  void end_object() { open_.pop_back(); }

 private:
  Tree& add(Tree value) {
    if (open_.empty()) return root = std::move(value);
    Tree& parent = *open_.back();
    return (parent.is_array() ? parent[parent.size()] : parent[key_]) = std::move(value);
  }

  std::vector<Tree*> open_;
  std::string key_;
};

std::string scanned(std::string_view text) {
  TreeBuilder builder;
  try {
    Scanner(text, builder).scan();
  } catch (const SyntaxError& error) {
    return error.what();
  }
  return builder.root.dump();
}

bool agrees_with_the_library(const std::string& text) {
  const Tree theirs = Tree::parse(text, nullptr, false);
  return theirs.is_discarded() ? scanned(text).starts_with("not valid JSON: ")
                               : scanned(text) == theirs.dump();
}

const std::string every_kind_of_value =
    "\xEF\xBB\xBF"
    R"({"a": [0, -0, -12, 1.5, -2E+3, 1e-400, 1e308, 5e-324, 18446744073709551615, )"
    R"(-9223372036854775808], "é\n": ["\u00e9\ud83d\ude00\\\"", "", {}, []], "b": [true, false, null]})";

TEST(JsonScanner, AgreesWithTheLibraryOnEveryCutAndEveryChangedByte) {
  ASSERT_THAT(scanned(every_kind_of_value), testing::StartsWith(R"({"a":[0,0,-12,1.5,)"));
  for (std::size_t at = 0; at < every_kind_of_value.size(); ++at) {
    std::string text = every_kind_of_value;
    EXPECT_TRUE(agrees_with_the_library(text.substr(0, at))) << at;
    for (const char letter : std::string_view("\"\\{}[],:-+.09eu \n\x01\x7f\xff")) {
      text[at] = letter;
      EXPECT_TRUE(agrees_with_the_library(text)) << text;
    }
  }
}

RC_GTEST_PROP(JsonScanner, AgreesWithTheLibraryOnNumbers, ()) {
  const auto letters = rc::gen::elementOf(std::string("00112233445566778899.eE-+"));
  RC_ASSERT(
      agrees_with_the_library(*rc::gen::resize(24, rc::gen::container<std::string>(letters))));
}

TEST(JsonScanner, SaysWhereTheSyntaxIsWrong) {
  EXPECT_EQ(scanned("{\n \"a\" 1}"), "not valid JSON: expected ':' at line 2, column 6");
  EXPECT_EQ(scanned("[1e999]"),
            "not valid JSON: expected a number within range at line 1, column 2");
  EXPECT_EQ(scanned("[\"a\\"), "not valid JSON: it ends too early");
  // The library would take a NUL for the end.
  EXPECT_THAT(scanned(std::string("{}\0{", 4)), testing::HasSubstr("expected nothing more"));
}

}  // namespace
}  // namespace gpuvet::json
