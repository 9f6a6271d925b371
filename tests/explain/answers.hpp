#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "import/fixtures.hpp"
#include "support/program.hpp"

namespace gpuvet::explain_tests {

using import_tests::fixture;
using import_tests::fixture_path;
using import_tests::replaced;
using testing::HasSubstr;
using Arguments = std::vector<std::string>;

inline test::Finished explain(Arguments arguments, std::string input = "") {
  arguments.insert(arguments.begin(), "explain");
  return test::run_program({.arguments = std::move(arguments), .input = std::move(input)});
}

/// "fail throttled:0-7", with every finding that is more than `info`.
inline std::string answer(Arguments arguments, std::string input = "") {
  arguments.emplace_back("--json");
  const test::Finished run = explain(std::move(arguments), std::move(input));
  if (run.status == usage_exit_status) return run.err;
  const Report report = run.report();
  EXPECT_EQ(run.status, exit_status(report.verdict, false));
  std::string text(name_of(report.verdict));
  for (const Finding& finding : report.findings) {
    if (finding.severity != Severity::info)
      text += fmt::format(" {}:{}", name_of(finding.code), compact_list(finding.gpus));
  }
  return text;
}

/// All that the report says, as JSON.
inline std::string said(std::string input, Arguments arguments = {}) {
  arguments.insert(arguments.end(), {"-", "--json"});
  return explain(std::move(arguments), std::move(input)).out;
}

/// A fixture, what to replace in it and with what, and the answer to that.
using Edits = std::vector<std::array<const char*, 4>>;

inline void expect_answers(const Edits& edits, Arguments arguments = {}) {
  arguments.emplace_back("-");
  for (const auto& [name, old, fresh, expected] : edits)
    EXPECT_EQ(answer(arguments, replaced(fixture(name), old, fresh)), expected)
        << name << ": " << fresh;
}

}  // namespace gpuvet::explain_tests
