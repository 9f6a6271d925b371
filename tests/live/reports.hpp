#pragma once

// Ways to ask about a report, for the tests that run the whole program.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <fstream>

#include "support/effort.hpp"
#include "support/program.hpp"

namespace gpuvet::test {

/// The findings above `info`, sorted, each as "fail peer-slow 1,0".
inline std::vector<std::string> alarms(const Report& report) {
  std::vector<std::string> lines;
  for (const Finding& finding : report.findings) {
    if (finding.severity == Severity::info) continue;
    lines.push_back(fmt::format("{} {} {}", name_of(finding.severity), name_of(finding.code),
                                fmt::join(finding.gpus, ",")));
  }
  std::sort(lines.begin(), lines.end());
  return lines;
}

inline std::vector<Measurement> measured(const Report& report, Metric metric,
                                         std::optional<Engine> engine = {}) {
  std::vector<Measurement> found = report.seen.measurements;
  std::erase_if(found, [&](const Measurement& each) {
    return each.metric != metric || each.all_at_once || (engine && each.engine != engine);
  });
  return found;
}

inline Report simulate(std::string_view machine, std::string_view options = "") {
  return run_gpuvet(fmt::format("check --json --simulate {} {}", machine, options)).report();
}

/// A file that lasts as long as the tests do.
inline std::string file_holding(std::string_view text) {
  static const ScratchFolder folder;
  static int files = 0;
  std::string path = folder.path(fmt::format("{}.json", ++files));
  std::ofstream(path) << text;
  return path;
}

/// A machine file that differs from a built-in machine by these members.
inline std::string machine_like(std::string_view name, std::string_view members) {
  return file_holding(fmt::format(R"({{"like": "{}", {}}})", name, members));
}

/// The options that plant a fault on each of the first `count` GPUs. `spec` has {} for the GPU.
inline std::string on_every_gpu(std::string_view spec, int count = 8) {
  std::string options;
  for (int gpu = 0; gpu < count; ++gpu)
    options += " --fault " + fmt::format(fmt::runtime(spec), gpu);
  return options;
}

inline Finished run_sabotaged(const std::string& kind, std::string_view line,
                              std::vector<std::string> environment = {}) {
  environment.push_back("GPUVET_SABOTAGE=" + kind);
  return run_program({words(line), environment, "", "gpuvet-sabotaged"});
}

/// How many real GPUs this machine lets gpuvet use.
inline std::size_t real_gpu_count() {
  static const Report report = run_gpuvet("topo --json").report();
  return report.seen.failures.empty() ? report.machine.gpus.size() : 0;
}

}  // namespace gpuvet::test
