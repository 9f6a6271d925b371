#include <array>

#include "api/run_gpuvet.hpp"

namespace gpuvet {
namespace {

std::vector<std::string> arguments_of(const Options& options) {
  constexpr std::array levels{"quick", "standard", "deep"};
  std::vector<std::string> words{"check", "--json"};
  // In one word, so that no value is taken for an option.
  const auto add = [&](const std::string& option, const std::string& value) {
    if (value.empty()) throw Error(option + ": a value is empty");
    words.push_back(option + '=' + value);
  };
  add("--level", levels.at(static_cast<std::size_t>(options.level)));
  for (const std::string& name : options.only) add("--only", name);
  for (const std::string& name : options.skip) add("--skip", name);
  if (!options.devices.empty()) {
    std::string list;
    for (const std::string& device : options.devices) list.append(",").append(device);
    add("--devices", list.substr(1));
  }
  if (options.expect_gpus) add("--expect-gpus", std::to_string(*options.expect_gpus));
  if (options.time_limit) add("--time-limit", std::to_string(options.time_limit->count()) + "ms");
  if (!options.simulate.empty()) add("--simulate", options.simulate);
  for (const std::string& fault : options.faults) add("--fault", fault);
  words.insert(words.end(), options.arguments.begin(), options.arguments.end());
  return words;
}

}  // namespace

inline namespace v1 {

Report check(const Options& options) {
  api::Finished run = api::run_gpuvet(options.program, arguments_of(options));
  // A report with a complaint means that an --output among the arguments was lost. As in gpuvet's
  // exit status, that must not hide a fault.
  if (run.output.empty()) throw run.failure();
  Report report = parse_report(std::move(run.output));
  if (report.verdict != Verdict::fail && !run.complaint().empty()) throw run.failure();
  return report;
}

}  // namespace v1
}  // namespace gpuvet
