#include "process/child.hpp"

#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "process/descriptor.hpp"

namespace gpuvet::process {

Child::~Child() {
  if (!ended_) end(Seconds{3});
}

std::optional<Exit> Child::wait(Seconds timeout) const {
  siginfo_t info{};
  // It stays a zombie, so that its number cannot go to another process before the kill. An error
  // means that it has ended and that SIGCHLD is ignored, which loses the status.
  const auto has_ended = [&] {
    return waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           info.si_pid != 0;
  };
  if (!poll_until(has_ended, after(timeout))) return std::nullopt;
  return info.si_code == CLD_EXITED ? Exit{.status = info.si_status} : Exit{info.si_status};
}

void Child::kill() const {
  if (!ended_) ::kill(own_group_ ? -pid_ : pid_, SIGKILL);
}

std::optional<Exit> Child::end(Seconds timeout) {
  kill();
  ended_ = true;
  const std::optional<Exit> exit = wait(timeout);
  if (!exit) return std::nullopt;
  waitpid(pid_, nullptr, WNOHANG);
  // Its orphans come to a subreaper. Until they have ended, they hold their GPU memory.
  if (own_group_) poll_until([&] { return waitpid(-pid_, nullptr, WNOHANG) < 0; }, after(timeout));
  return exit;
}

std::string Child::open_files() const {
  std::string paths;
  std::error_code error;
  for (std::filesystem::directory_iterator each("/proc/" + std::to_string(pid_) + "/fd", error),
       end;
       !ended_ && !error && each != end; each.increment(error)) {
    std::error_code closed;
    paths.append(std::filesystem::read_symlink(*each, closed).string()).append("\n");
  }
  return paths;
}

bool Child::frozen() const {
  std::string line;
  std::getline(std::ifstream("/proc/" + std::to_string(pid_) + "/stat"), line);
  const std::size_t name_end = line.rfind(") ");
  return name_end != std::string::npos && line.find_first_of("TtD", name_end) == name_end + 2;
}

std::string output_of(const std::vector<std::string>& command, const Environment& environment) {
  const Descriptor nothing = anonymous_file();
  const Descriptor output = anonymous_file();
  Child({.program = command.front(),
         .arguments = command,
         .environment = environment,
         .input = nothing.get(),
         .output = output.get(),
         .errors = output.get(),
         .on_path = true})
      .wait(Seconds{10});
  return contents_of(output, kib(64).count);
}

}  // namespace gpuvet::process
