#pragma once

// What both readers of JSON refuse, in the same words.

#include <string>

#include "model/values/usage_error.hpp"

namespace gpuvet::json {

constexpr std::size_t deepest = 64;

[[noreturn]] inline void refuse_depth() {
  throw UsageError("the JSON is nested more than 64 deep");
}

[[noreturn]] inline void refuse_syntax(std::string_view cause) {
  throw UsageError("not valid JSON: " + std::string(cause));
}

}  // namespace gpuvet::json
