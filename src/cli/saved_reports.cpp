#include "cli/saved_reports.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <atomic>
#include <filesystem>
#include <future>
#include <set>

#include "cli/files.hpp"
#include "fleet/digest.hpp"
#include "import/import.hpp"
#include "model/json.hpp"
#include "model/values/dates.hpp"
#include "model/values/text.hpp"
#include "model/values/usage_error.hpp"

namespace gpuvet::cli {
namespace {

namespace fs = std::filesystem;

struct ReportFile {
  std::string path;
  bool in_folder = false;
  std::time_t written = 0;
  std::optional<Report> report;
  std::string damage;
};

std::vector<std::string> reports_in(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::directory_iterator each(folder, error), end; !error && each != end;
       each.increment(error)) {
    const std::string name = each->path().filename();
    if (!name.starts_with('.') && lower_case(name).ends_with(".json"))
      paths.push_back(each->path());
  }
  if (error) throw UsageError(fmt::format("cannot read '{}': {}", folder, error.message()));
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::vector<ReportFile> list_files(const std::vector<std::string>& paths,
                                   const std::vector<std::string>& ignored) {
  std::set<std::pair<dev_t, ino_t>> met;
  struct stat facts {};
  const auto is_new = [&] { return met.emplace(facts.st_dev, facts.st_ino).second; };
  std::vector<ReportFile> files;
  std::vector<std::string> folders;
  for (const std::string& path : paths) {
    if (path == "-") {
      files.push_back({.path = path, .written = std::time(nullptr)});
    } else if (stat(path.c_str(), &facts) != 0) {
      throw UsageError(fmt::format("cannot read '{}': {}", path, std::strerror(errno)));
    } else if (S_ISDIR(facts.st_mode)) {
      folders.push_back(path);
    } else if (is_new()) {
      files.push_back({.path = path, .written = facts.st_mtime});
    }
  }
  for (const std::string& path : ignored) {
    if (stat(path.c_str(), &facts) == 0) is_new();
  }
  for (const std::string& folder : folders) {
    for (const std::string& path : reports_in(folder)) {
      // Opening a pipe would wait for ever.
      if (stat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) {
        files.push_back({.path = path, .damage = "it is not a plain file"});
      } else if (is_new()) {
        files.push_back({path, true, facts.st_mtime});
      }
    }
  }
  return files;
}

void prepare(Report& report, Keep keep) {
  for (Report& node : report.nodes) prepare(node, keep);
  if (keep == Keep::compared) return fleet::keep_only_compared(report);
  fleet::add_digest(report);
  report.seen.measurements.shrink_to_fit();
}

void load(ReportFile& file, Keep keep) {
  if (!file.damage.empty()) return;
  try {
    file.report = report_from_json(read_report_file(file.path, importer::most_input));
    prepare(*file.report, keep);
  } catch (const UsageError& error) {
    file.damage = error.what();
  }
}

void load_all(std::vector<ReportFile>& files, Keep keep) {
  constexpr unsigned most_threads = 8;
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t at = next++; at < files.size(); at = next++) load(files[at], keep);
  };
  std::vector<std::future<void>> others;
  for (unsigned count = 1; count < std::min(std::thread::hardware_concurrency(), most_threads);
       ++count)
    others.push_back(std::async(work));
  work();
  for (std::future<void>& other : others) other.get();
}

void add_report(ReportFile& file, SavedReports& saved) {
  constexpr std::time_t clock_skew = 600;
  const std::time_t now = std::time(nullptr);
  const std::time_t time = parse_utc(file.report->started).value_or(std::min(file.written, now));
  // It would outrank every true report, and never go stale.
  if (time > now + clock_skew && file.report->verdict != Verdict::fail)
    return saved.damaged.push_back(
        {file.path, fmt::format("It is dated {}, in the future.", utc_text(time))});
  fleet::SavedReport one{file.path, std::min(time, now), std::move(*file.report)};
  if (!spans_nodes(one.report)) return saved.reports.push_back(std::move(one));
  // An earlier comparison in a folder only repeats the reports beside it.
  if (file.in_folder && one.report.request.command == Command::compare) return;
  saved.from_fleet = true;
  saved.stand_ins = saved.stand_ins || one.report.redacted;
  for (fleet::SavedReport& part : fleet::split_by_node(std::move(one)))
    saved.reports.push_back(std::move(part));
}

}  // namespace

SavedReports read_reports(const std::vector<std::string>& paths, Keep keep,
                          const std::vector<std::string>& ignored) {
  std::vector<ReportFile> files = list_files(paths, ignored);
  load_all(files, keep);
  SavedReports saved;
  saved.reports.reserve(files.size());
  for (ReportFile& file : files) {
    if (!file.report) {
      saved.damaged.push_back({file.path, fmt::format("It is damaged: {}.", file.damage)});
    } else {
      add_report(file, saved);
    }
  }
  return saved;
}

}  // namespace gpuvet::cli
