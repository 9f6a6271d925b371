#include "support/program.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <utility>

#include "model/json.hpp"
#include "model/values/text.hpp"

namespace gpuvet::test {
namespace {

int checked(int result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

int memory_file() { return checked(memfd_create("gpuvet-test", MFD_CLOEXEC), "memfd_create"); }

std::string path_of(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

std::vector<std::string> changed_environment(const std::vector<std::string>& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  for (const std::string& change : changes) {
    const std::string prefix = change.substr(0, change.find('=')) + '=';
    std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(prefix); });
    if (contains(change, "=")) entries.push_back(change);
  }
  return entries;
}

std::vector<char*> as_c_list(std::vector<std::string>& strings) {
  std::vector<char*> list;
  list.reserve(strings.size() + 1);
  for (std::string& text : strings) list.push_back(text.data());
  list.push_back(nullptr);
  return list;
}

}  // namespace

Report Finished::report() const {
  if (out.empty()) throw std::runtime_error("no report was printed; the errors were: " + err);
  return report_from_json(out);
}

Running::Running(const Invocation& invocation)
    : out_(invocation.terminal ? checked(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), "openpt")
                               : memory_file()),
      err_(memory_file()),
      terminal_(invocation.terminal) {
  const int input = memory_file();
  std::ofstream(path_of(input), std::ios::binary) << invocation.input;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  if (terminal_) {
    checked(unlockpt(out_), "unlockpt");
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, ptsname(out_), O_RDWR | O_NOCTTY, 0);
  } else {
    posix_spawn_file_actions_adddup2(&actions, out_, STDOUT_FILENO);
  }
  posix_spawn_file_actions_adddup2(&actions, terminal_ ? STDOUT_FILENO : err_, STDERR_FILENO);

  std::vector<std::string> arguments = invocation.arguments;
  arguments.insert(
      arguments.begin(),
      std::filesystem::read_symlink("/proc/self/exe").parent_path() / invocation.program);
  std::vector<std::string> changes = invocation.environment;
  if (has(arguments, "--simulate")) changes.insert(changes.begin(), "CUDA_VISIBLE_DEVICES");
  std::vector<std::string> environment = changed_environment(changes);
  const int error = posix_spawn(&pid_, arguments.front().c_str(), &actions, nullptr,
                                as_c_list(arguments).data(), as_c_list(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  close(input);
  if (error != 0) throw std::system_error(error, std::generic_category(), arguments.front());
}

Running::~Running() {
  if (pid_ > 0) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  close(out_);
  close(err_);
}

std::string Running::out_so_far() const { return contents_of(path_of(out_)); }

Finished Running::wait() {
  Finished finished;
  std::array<char, 4096> buffer{};
  for (ssize_t got = 0; terminal_ && (got = read(out_, buffer.data(), buffer.size())) > 0;) {
    finished.out.append(buffer.data(), static_cast<std::size_t>(got));
  }
  int status = 0;
  checked(waitpid(std::exchange(pid_, -1), &status, 0), "waitpid");
  finished.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  if (!terminal_) finished.out = out_so_far();
  finished.err = contents_of(path_of(err_));
  return finished;
}

std::vector<std::string> words(std::string_view line) {
  std::vector<std::string> list;
  for (const std::string_view word : split(line, ' ')) {
    if (!word.empty()) list.emplace_back(word);
  }
  return list;
}

Finished run_program(const Invocation& invocation) { return Running(invocation).wait(); }

Finished run_gpuvet(std::string_view line, std::vector<std::string> environment) {
  return run_program({words(line), std::move(environment)});
}

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "gpuvet-test-XXXXXX";
  checked(mkdtemp(name.data()) == nullptr ? -1 : 0, "mkdtemp");
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

}  // namespace gpuvet::test
