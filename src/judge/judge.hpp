#pragma once

#include <span>

#include "expect/expectations.hpp"
#include "model/report.hpp"

namespace gpuvet::judge {

/// Fills all of a report but its times and version. It is a pure function, and judging a report's
/// own evidence again gives the same report.
///
/// Some of the evidence can come `from_later` reports, which this gpuvet cannot judge in full.
/// Their findings and verdicts then stand.
Report assess(Evidence evidence, const expect::Overrides& overrides = {},
              std::span<const Report> from_later = {});

/// A report on an error alone, as `explain_error` takes it. Empty when gpuvet does not know it.
std::optional<Report> assess_error(std::string_view code_name_or_message);

}  // namespace gpuvet::judge
