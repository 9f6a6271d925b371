#include "driver/file_systems.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "model/values/clock.hpp"
#include "model/values/text.hpp"

namespace gpuvet::driver {
namespace {

/// Small enough for a pipe to take whole, so the threads need no lock.
struct NumberedAnswer {
  std::size_t place = 0;
  FileSystemAnswer answer;
};

FileSystemAnswer ask_file_system(const std::string& path) {
  struct statvfs facts {};
  if (statvfs(path.c_str(), &facts) != 0) return {.error = errno};
  return {.read_only = (facts.f_flag & ST_RDONLY) != 0,
          .size = Bytes{facts.f_frsize} * facts.f_blocks,
          .free = Bytes{facts.f_frsize} * facts.f_bavail,
          .inodes = facts.f_files,
          .free_inodes = facts.f_favail};
}

void close_all_but(int kept) {
  std::vector<int> open_files;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", error))
    open_files.push_back(parse_number<int>(entry.path().filename().string()).value_or(kept));
  for (const int file : open_files) {
    if (file != kept) close(file);
  }
}

/// Each path has a thread, so that one dead mount does not hide the others.
[[noreturn]] void answer_and_exit(const std::vector<std::string>& paths, int pipe) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, "gpuvet-statvfs");
  close_all_but(pipe);
  std::vector<std::thread> threads;
  try {
    for (std::size_t place = 0; place < paths.size(); ++place) {
      threads.emplace_back([&, place] {
        const NumberedAnswer own{place, ask_file_system(paths[place])};
        if (write(pipe, &own, sizeof own) < 0) _exit(1);
      });
    }
  } catch (const std::system_error&) {
    _exit(1);
  }
  for (std::thread& thread : threads) thread.join();
  _exit(0);
}

std::vector<FileSystemAnswer> collect_answers(pid_t child, int pipe, std::size_t count,
                                              Clock::time_point deadline) {
  std::vector<FileSystemAnswer> answers(count, {.silent = true});
  pollfd readable{pipe, POLLIN, 0};
  bool ended = false;
  for (bool late = false; !ended && !late;) {
    // The clock is read first, so that a process that was stopped for a while looks once more.
    const bool last_look = Clock::now() >= deadline;
    NumberedAnswer next;
    if (poll(&readable, 1, 20) <= 0) {
      late = last_look;
    } else if (read(pipe, &next, sizeof next) == sizeof next) {
      answers.at(next.place) = next.answer;
    } else {
      ended = true;
    }
  }
  close(pipe);
  kill(child, SIGKILL);
  waitpid(child, nullptr, ended ? 0 : WNOHANG);
  // A child that ended early says nothing against the mounts that it did not get to.
  for (FileSystemAnswer& answer : answers) answer.silent = answer.silent && !ended;
  return answers;
}

}  // namespace

PendingAnswers ask_file_systems_in_child(const std::vector<std::string>& paths) {
  std::array<int, 2> ends{-1, -1};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child == 0) answer_and_exit(paths, ends[1]);
  close(ends[1]);
  if (child < 0) {
    close(ends[0]);
    return [count = paths.size()](Seconds) { return std::vector<FileSystemAnswer>(count); };
  }
  return [child, pipe = ends[0], count = paths.size(), asked = Clock::now()](Seconds timeout) {
    return collect_answers(child, pipe, count, after(timeout - (Clock::now() - asked)));
  };
}

}  // namespace gpuvet::driver
