#include "cli/output/terminal.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>

namespace gpuvet::cli {
namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

int columns_of(int descriptor) {
  winsize size{};
  return ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 100;
}

}  // namespace

render::TextStyle style_of_output() {
  // Open MPI gives its ranks a terminal, wherever its own output goes.
  return {isatty(STDOUT_FILENO) != 0 && variable("OMPI_COMM_WORLD_RANK").empty() &&
              variable("NO_COLOR").empty() && variable("TERM") != "dumb",
          std::clamp(columns_of(STDOUT_FILENO), 60, 100)};
}

void ProgressLine::show(const std::string& activity, double share_done) {
  if (isatty(STDERR_FILENO) == 0) return;
  furthest_ = std::max(furthest_, share_done);  // a retry adds steps
  std::string line = fmt::format("{:3.0f}%  {}", furthest_ * 100, activity);
  // A line that wraps cannot be written over.
  shown_ = std::min(std::max(shown_, line.size()),
                    static_cast<std::size_t>(columns_of(STDERR_FILENO) - 1));
  line.resize(shown_, ' ');
  std::fputs(('\r' + line).c_str(), stderr);
}

ProgressLine::~ProgressLine() {
  if (shown_ > 0) std::fprintf(stderr, "\r%*s\r", static_cast<int>(shown_), "");
}

}  // namespace gpuvet::cli
