#pragma once

// The acceptance criteria that end a `bandwidth` report.

#include <string>

#include "model/values/names.hpp"

namespace gpuvet {

enum class CriterionName { works, rate, speed_up, repeatable };
constexpr auto names_of(CriterionName) { return names("works", "rate", "speed-up", "repeatable"); }

/// `unjudged` is for one that applies, and could not be told.
enum class CriterionStatus { not_applicable, pass, unjudged, warn, fail };
constexpr auto names_of(CriterionStatus) {
  return names("not-applicable", "pass", "unjudged", "warn", "fail");
}
constexpr CriterionStatus stand_in_for_later(CriterionStatus) { return CriterionStatus::unjudged; }

struct Criterion {
  CriterionName name = CriterionName::works;
  CriterionStatus status = CriterionStatus::unjudged;
  std::string detail;
};

}  // namespace gpuvet
