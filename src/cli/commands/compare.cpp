#include <CLI/CLI.hpp>

#include "cli/command.hpp"
#include "cli/saved_reports.hpp"
#include "cli/values.hpp"
#include "model/values/hosts.hpp"

namespace gpuvet::cli {
namespace {

constexpr Seconds usual_max_age = std::chrono::hours(24);

struct CompareOptions {
  std::vector<std::string> paths;
  std::optional<std::string> baseline;
  std::vector<std::string> expected;
  std::optional<Seconds> max_age;
  OutputOptions output;
};

void add_baseline(const std::string& path, const std::vector<std::string>& expected,
                  fleet::FleetEvidence& evidence) {
  const std::vector<Report>& nodes = evidence.nodes;
  SavedReports saved = read_reports({path}, Keep::compared);
  if (!saved.damaged.empty()) {
    throw UsageError(
        fmt::format("'{}' cannot be used. {}", saved.damaged[0].name, saved.damaged[0].reason));
  }
  if (saved.reports.empty()) throw UsageError(fmt::format("'{}' holds no report", path));
  for (const fleet::SavedReport& each : saved.reports) {
    if (nodes.empty() || each.report.simulated == nodes.front().simulated) continue;
    throw UsageError(fmt::format("'{}' is {}", each.path,
                                 each.report.simulated
                                     ? "simulated, and the reports were measured"
                                     : "measured, and the reports are simulated"));
  }
  evidence.baseline_by_host =
      saved.reports.size() > 1 || saved.from_fleet || saved.reports[0].path != path;
  evidence.baseline = fleet::select_nodes(std::move(saved.reports), {expected}).nodes;
  if (evidence.baseline.empty())
    throw UsageError(fmt::format("all the nodes of '{}' were lost", path));
}

fleet::FleetEvidence evidence_of(const CompareOptions& options) {
  std::vector<std::string> ignored = options.output.files;
  if (options.baseline) ignored.push_back(*options.baseline);
  const Keep keep = writes_whole_nodes(options.output) ? Keep::whole : Keep::compared;
  SavedReports saved = read_reports(options.paths, keep, ignored);
  if (saved.reports.empty() && options.expected.empty()) {
    if (saved.damaged.empty())
      throw UsageError("there is no .json report in " + options.paths.front());
    throw UsageError(fmt::format("no report can be used. '{}': {}", saved.damaged[0].name,
                                 saved.damaged[0].reason));
  }
  if (saved.stand_ins && options.output.bad_nodes)
    throw UsageError(
        "--bad-nodes: a report was redacted, so its hosts are not those of real nodes");
  fleet::NodeFilter filter{options.expected};
  if (options.max_age || !options.expected.empty()) {
    const Seconds age = std::min(options.max_age.value_or(usual_max_age), Seconds{1e12});
    filter.fresh_since = std::time(nullptr) - static_cast<std::time_t>(age.count());
  }
  fleet::FleetEvidence evidence = fleet::select_nodes(std::move(saved.reports), filter);
  evidence.unusable.insert(evidence.unusable.begin(), saved.damaged.begin(), saved.damaged.end());
  try {
    if (options.baseline) add_baseline(*options.baseline, options.expected, evidence);
  } catch (const UsageError& error) {
    throw UsageError(std::string("--baseline: ") + error.what());
  }
  return evidence;
}

}  // namespace

Action add_compare(CLI::App& program) {
  CLI::App& command = *program.add_subcommand(
      "compare", "Find the odd ones among saved reports, or what fell since one; needs no GPU");
  const auto options = std::make_shared<CompareOptions>();
  command.add_option("REPORT", options->paths, "Saved .json reports, or folders of them")
      ->type_name("")
      ->required();
  add_text_option(command, "--baseline", "REPORT",
                  "An earlier report, or a folder with one for each host",
                  [=](const std::string& path) { options->baseline = path; });
  add_repeated_option(
      command, "--expect-nodes", "HOSTS", "The nodes that must have reported: node[01-16]",
      [=](const std::string& list) {
        const std::vector<std::string> hosts = expand_hosts(list);
        if (hosts.empty()) throw UsageError("the list is empty");
        options->expected.insert(options->expected.end(), hosts.begin(), hosts.end());
      });
  add_text_option(command, "--max-age", "TIME",
                  "An older report is stale (24h with --expect-nodes)",
                  [=](const std::string& text) { options->max_age = parse_duration(text); });
  add_bad_nodes_option(command, options->output);
  add_output_options(command, options->output);
  return [options] {
    options->output.inputs = options->paths;
    if (options->baseline) options->output.inputs.push_back(*options->baseline);
    check_outputs(options->output);
    const Stamp stamp;
    Report report = fleet::assess(evidence_of(*options), options->output.strict);
    stamp.apply(report);
    return deliver(std::move(report), options->output);
  };
}

}  // namespace gpuvet::cli
