#include "cli/output/report_folder.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "cli/files.hpp"
#include "fleet/node_selection.hpp"
#include "import/import.hpp"
#include "model/json.hpp"
#include "model/redaction.hpp"
#include "model/values/hosts.hpp"
#include "model/values/usage_error.hpp"

namespace gpuvet::cli {
namespace {

/// They are tried by name, since thousands of nodes cannot all list one folder.
constexpr int most_failures_kept = 16;

std::optional<Report> failure_in(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return std::nullopt;
  try {
    Report report = report_from_json(read_file(path, importer::most_input));
    if (report.verdict == Verdict::fail) return report;
  } catch (const UsageError&) {
    // A damaged report tells of no fault.
  }
  return std::nullopt;
}

bool settles(const Report& later, const Report& failure) {
  const Machine& machine = later.machine;
  // A run that sees all of its node and finds other GPUs has had them replaced.
  const bool sees_all =
      !machine.environment.contains("CUDA_VISIBLE_DEVICES") && machine.unseen.empty();
  return fleet::checks_as_much(later, failure) &&
         (sees_all || fleet::checks_same_gpus(later, failure)) &&
         (!is_simulated(later) || is_simulated(failure));
}

/// No two hosts get the same. Letters of any script stay as they are.
std::string file_name_of(const std::string& host) {
  std::string name;
  for (const char letter : host) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool kept =
        byte >= 0x80 || (is_plain_host({&letter, 1}) && !(name.empty() && letter == '.'));
    name += kept ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return name + ".json";
}

}  // namespace

std::string prepare_report_file(const std::string& folder, const std::string& host) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  // Another node can have made it meanwhile.
  if (std::error_code ignored; error && !std::filesystem::is_directory(folder, ignored))
    throw UsageError(fmt::format("--report-dir: cannot make '{}': {}", folder, error.message()));
  std::string path =
      std::filesystem::path(folder) / file_name_of(host.empty() ? "localhost" : host);
  check_writable(path);
  return path;
}

void save_in_folder(const std::string& folder, const Report& report, bool redacted) {
  Report saved = report;
  if (redacted) redact(saved);
  const std::string path = prepare_report_file(folder, report.machine.host);
  std::vector<std::string> settled;
  std::string vacant;
  for (int number = most_failures_kept; number > 0; --number) {
    const std::string kept =
        std::filesystem::path(path).replace_extension(fmt::format("failed{}.json", number));
    if (std::error_code error; !std::filesystem::exists(kept, error)) {
      vacant = kept;
    } else if (const auto failure = failure_in(kept); failure && settles(saved, *failure)) {
      settled.push_back(kept);
    }
  }
  if (const auto last = failure_in(path); last && !settles(saved, *last) && !vacant.empty())
    write_file(vacant, [&](const Sink& sink) { sink(read_file(path, importer::most_input)); });
  write_file(path, [&](const Sink& sink) { write_report(saved, sink); });
  for (const std::string& kept : settled) {
    if (std::error_code error; !std::filesystem::remove(kept, error) && error)
      throw UsageError(fmt::format("cannot remove '{}': {}", kept, error.message()));
  }
}

}  // namespace gpuvet::cli
