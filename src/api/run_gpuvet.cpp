#include "api/run_gpuvet.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <system_error>

#include "process/descriptor.hpp"
#include "process/spawn.hpp"

namespace gpuvet::api {
namespace {

void fill(const process::Descriptor& file, const std::string& text) {
  for (std::size_t done = 0; done < text.size();) {
    const ssize_t written =
        pwrite(file.get(), text.data() + done, text.size() - done, static_cast<off_t>(done));
    if (written < 0 && errno != EINTR) throw system_failure("pass the report to gpuvet", errno);
    if (written > 0) done += static_cast<std::size_t>(written);
  }
}

/// With SIGCHLD ignored, waitpid still blocks until the child has ended, and only then fails.
std::optional<int> wait_for(pid_t pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0) {
    if (errno != EINTR) return std::nullopt;
  }
  return status;
}

}  // namespace

std::string Finished::complaint() const {
  const std::string marker = "\ngpuvet: ";
  const std::string lines = '\n' + errors;
  const std::size_t found = lines.rfind(marker);
  if (found == std::string::npos) return {};
  const std::size_t start = found + marker.size();
  return lines.substr(start, lines.find('\n', start) - start);
}

Error Finished::failure() const {
  if (const std::string said = complaint(); !said.empty()) return Error{said};
  std::string message = "'" + program + "' gave no report";
  if (status) {
    message += WIFSIGNALED(*status) ? " (signal " + std::to_string(WTERMSIG(*status)) + ")"
                                    : " (exit status " + std::to_string(WEXITSTATUS(*status)) + ")";
  }
  if (!errors.empty()) message += ": " + errors.substr(0, errors.find('\n'));
  return Error{message};
}

Finished run_gpuvet(const std::string& program, std::vector<std::string> arguments,
                    const std::string& input) {
  arguments.insert(arguments.begin(), program.empty() ? installed_program() : program);
  for (const std::string& word : arguments) {
    if (word.find('\0') != std::string::npos) throw Error("an option or path holds a NUL byte");
  }
  try {
    const std::array streams{process::anonymous_file(), process::anonymous_file(),
                             process::anonymous_file()};
    fill(streams[0], input);
    const std::optional<int> status =
        wait_for(process::spawn({.program = arguments[0],
                                 .arguments = arguments,
                                 .environment = process::current_environment(),
                                 .input = streams[0].get(),
                                 .output = streams[1].get(),
                                 .errors = streams[2].get(),
                                 .isolated = true}));
    return {arguments[0], contents_of(streams[1]), contents_of(streams[2]), status};
  } catch (const std::system_error& error) {
    throw system_failure("run '" + arguments[0] + "'", error.code().value());
  }
}

Error system_failure(const std::string& action, int number) {
  return Error{"cannot " + action + ": " + std::generic_category().message(number)};
}

}  // namespace gpuvet::api
