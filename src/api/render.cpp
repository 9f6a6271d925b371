#include <unistd.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <iterator>

#include "api/run_gpuvet.hpp"

namespace gpuvet {
namespace {

/// The report as text. gpuvet prints that last, so it also shows that all files were written.
std::string explain(const Report& report, const std::string& program,
                    std::vector<std::string> options) {
  if (report.json.empty()) throw Error("the report is empty; get one from check or parse_report");
  options.insert(options.begin(), {"explain", "-"});
  api::Finished run = api::run_gpuvet(program, std::move(options), report.json);
  if (run.output.empty() || !run.complaint().empty()) throw run.failure();
  return std::move(run.output);
}

/// A name that no one else can take, since gpuvet chooses a format by a file's name.
class TemporaryFile {
 public:
  explicit TemporaryFile(const char* extension) {
    const char* const chosen = std::getenv("TMPDIR");
    const std::string parent = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
    folder_ = parent + "/gpuvet-XXXXXX";
    if (mkdtemp(folder_.data()) == nullptr) {
      const int error = errno;
      throw api::system_failure("make a temporary folder in '" + parent + "'", error);
    }
    path_ = folder_ + "/report" + extension;
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() {
    unlink(path_.c_str());
    rmdir(folder_.c_str());
  }

  const std::string& path() const { return path_; }

 private:
  std::string folder_;
  std::string path_;
};

}  // namespace

inline namespace v1 {

std::string render(const Report& report, Format format, const std::string& program) {
  if (format == Format::text) return explain(report, program, {"--verbose"});
  if (format == Format::json && !report.json.empty()) return report.json;
  constexpr std::array extensions{".txt", ".json", ".html", ".md", ".csv", ".prom"};
  const TemporaryFile file(extensions.at(static_cast<std::size_t>(format)));
  save(report, file.path(), program);
  std::ifstream stream(file.path(), std::ios::binary);
  if (!stream) throw Error("cannot read '" + file.path() + "'");
  return {std::istreambuf_iterator<char>(stream), {}};
}

void save(const Report& report, const std::string& path, const std::string& program) {
  if (path.empty()) throw Error("the path to save the report to is empty");
  explain(report, program, {"--output=" + path});
}

}  // namespace v1
}  // namespace gpuvet
