#pragma once

// Ways to hold a declaration of gpuvet's against a vendor's.

#include <gtest/gtest.h>

namespace gpuvet {

struct Match {
  const char* what;
  long long ours;
  long long theirs;
};

template <class Ours, class Theirs>
constexpr Match match(const char* what, Ours ours, Theirs theirs) {
  return {what, static_cast<long long>(ours), static_cast<long long>(theirs)};
}

inline void expect_matches(std::initializer_list<Match> matches) {
  for (const Match& each : matches) EXPECT_EQ(each.ours, each.theirs) << each.what;
}

#define SAME(ours, theirs) match(#theirs, ours, theirs)

/// As much of a type as decides how it is passed: "pointer to integer of 4".
template <class Type>
std::string passing() {
  if constexpr (std::is_pointer_v<Type>) {
    return "pointer to " + passing<std::remove_pointer_t<Type> >();
  } else if constexpr (!requires { sizeof(Type); }) {
    return "opaque";
  } else {
    const char* kind = std::is_floating_point_v<Type> ? "real" : "integer";
    return (std::is_class_v<Type> ? "structure" : kind) + (" of " + std::to_string(sizeof(Type)));
  }
}

template <class Function>
struct Prototype;

template <class Result, class... Args>
struct Prototype<Result(Args...)> {
  static std::string text() { return (passing<Result>() + ... + (", " + passing<Args>())); }
};

inline void expect_prototype(const char* symbol, const std::string& ours,
                             const std::string& theirs) {
  EXPECT_EQ(ours, theirs) << symbol;
}

#define COMPARE(member, symbol, ...)                             \
  expect_prototype(#symbol, Prototype<int(__VA_ARGS__)>::text(), \
                   Prototype<decltype(symbol)>::text());

}  // namespace gpuvet
