#pragma once

// Checks this machine's GPUs from another program, by running the installed `gpuvet`.
// Nothing here calls CUDA, changes a signal or keeps any state, and any thread may call it.

#include <chrono>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace gpuvet {
// Built programs depend on the layout of these types. One that must change goes into a v2.
inline namespace v1 {

/// gpuvet could not be run, or refused what it was given. A fault of the machine is no Error, but
/// a Report whose verdict is `fail`.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class Level { quick, standard, deep };

/// The options of `gpuvet check`. What is left empty has the command's default.
struct Options {
  Level level = Level::standard;
  std::vector<std::string> only;     ///< checks, such as "memory" and "peer"
  std::vector<std::string> skip;     ///< the same
  std::vector<std::string> devices;  ///< indices or UUIDs
  std::optional<int> expect_gpus;
  std::optional<std::chrono::milliseconds> time_limit;
  std::string simulate;                ///< a simulated machine, to test the caller with
  std::vector<std::string> faults;     ///< to plant in it
  std::vector<std::string> arguments;  ///< any other options, a word each
  std::string program;                 ///< the path of another gpuvet than `installed_program()`
};

enum class Verdict { pass, warn, incomplete, fail };
enum class Severity { info, warn, fail };

struct Finding {
  std::string code;  ///< such as "pcie-link-degraded"
  Severity severity = Severity::info;
  std::vector<int> gpus;
  std::string evidence;
  std::string cause;
  std::string fix;
};

struct Measurement {
  std::string metric;     ///< such as "host-to-gpu"
  std::vector<int> gpus;  ///< one, or source then destination
  double value = 0;
  std::string unit;
  std::optional<double> expected;
  std::string status;  ///< "pass", "warn", "fail", "info" or "unjudged"
};

struct Skipped {
  std::string check;
  std::string reason;
};

struct Report {
  Verdict verdict = Verdict::incomplete;
  std::string summary;  ///< at most 80 characters
  bool simulated = false;
  std::vector<Finding> findings;  ///< worst first
  std::vector<Measurement> measurements;
  std::vector<Skipped> skipped;
  std::string json;  ///< the whole report, which is what `render` and `save` read

  /// All that was asked for ran, and nothing failed.
  bool ok() const { return verdict == Verdict::pass || verdict == Verdict::warn; }
};

enum class Format { text, json, html, markdown, csv, prometheus };

// All of these throw Error.

/// Runs a check and waits for its report.
Report check(const Options& options = {});

/// A report from the JSON that gpuvet saved.
Report parse_report(std::string json);

/// `program` is as in Options.
std::string render(const Report& report, Format format = Format::text,
                   const std::string& program = {});

/// Writes a file whole or not at all, in the format that its extension names.
void save(const Report& report, const std::string& path, const std::string& program = {});

/// The path of the `gpuvet` that was installed with this library, wherever the two are now.
std::string installed_program();

}  // namespace v1
}  // namespace gpuvet
