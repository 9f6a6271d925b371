#include "driver/platform.hpp"

#include <dlfcn.h>
#include <sched.h>

#include <fcntl.h>
#include <unistd.h>
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>
#include <utility>

namespace gpuvet::driver {
namespace {

class RealHost final : public Host {
 public:
  RealHost() {
    if (sched_getaffinity(0, sizeof allowed_, &allowed_) != 0) CPU_ZERO(&allowed_);
  }

  std::optional<std::string> read(const std::string& path) override {
    const std::ifstream file(path);
    if (!file) return std::nullopt;
    std::ostringstream text;
    text << file.rdbuf();
    return text.str();
  }

  std::string read_part(const std::string& path, std::size_t offset, std::size_t size) override {
    std::string bytes(size, '\0');
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    const ssize_t got = pread(file, bytes.data(), size, static_cast<off_t>(offset));
    if (file >= 0) close(file);
    bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
    return bytes;
  }

  std::optional<std::string> read_kernel_log() override {
    if (kernel_log_ < 0) {
      kernel_log_ = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
      // To where `dmesg --clear` left off. A container can have something else under that name.
      if (kernel_log_ >= 0 && lseek(kernel_log_, 0, SEEK_DATA) < 0)
        close(std::exchange(kernel_log_, -1));
      if (kernel_log_ < 0) return std::nullopt;
    }
    std::string records;
    std::array<char, 8192> record{};
    for (;;) {
      const ssize_t got = ::read(kernel_log_, record.data(), record.size());
      // EPIPE says that older records have been written over, and the next read goes on.
      if (got < 0 && errno == EPIPE) continue;
      if (got == 0) return std::nullopt;  // /dev/null; the kernel's own never ends
      if (got < 0) return records;
      records.append(record.data(), static_cast<std::size_t>(got));
    }
  }

  std::optional<Bytes> free_space(const std::string& path) override {
    std::error_code error;
    const std::filesystem::space_info space = std::filesystem::space(path, error);
    // A tmpfs without a limit gives its capacity as 0.
    if (error || space.capacity == 0) return std::nullopt;
    return Bytes{space.available};
  }

  PendingAnswers ask_file_systems(const std::vector<std::string>& paths) override {
    return ask_file_systems_in_child(paths);
  }

  std::vector<std::string> list(const std::string& path) override {
    std::vector<std::string> found;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
         entry.increment(error)) {
      found.push_back(entry->path().filename());
    }
    std::sort(found.begin(), found.end());
    return found;
  }

  std::optional<std::string> resolve(const std::string& path) override {
    std::error_code error;
    const std::filesystem::path target = std::filesystem::canonical(path, error);
    if (error) return std::nullopt;
    return target.string();
  }

  std::optional<std::string> environment(const std::string& name) override {
    const char* value = std::getenv(name.c_str());
    if (value == nullptr) return std::nullopt;
    return value;
  }

  bool bind_to_cpus(const std::vector<int>& cpus) override {
    cpu_set_t near;
    CPU_ZERO(&near);
    for (const int cpu : cpus) CPU_SET(static_cast<std::size_t>(cpu), &near);
    CPU_AND(&near, &near, &allowed_);
    const bool any = CPU_COUNT(&near) > 0;
    return sched_setaffinity(0, sizeof near, any ? &near : &allowed_) == 0 && any;
  }

  Seconds now() override { return std::chrono::steady_clock::now().time_since_epoch(); }

  bool wait_until(const std::function<bool()>& done, Seconds timeout) override {
    using namespace std::chrono_literals;
    const Seconds start = now();
    for (;;) {
      // Read the clock first: a process that was stopped for a while must look once more.
      const Seconds waited = now() - start;
      if (done()) return true;
      if (waited > timeout) return false;
      if (waited > 100ms) {
        std::this_thread::sleep_for(1ms);
      } else if (waited > 50us) {
        std::this_thread::yield();
      }
    }
  }

  void run_together(std::span<const std::function<void()>> jobs) override {
    run_beside(jobs, [] {});
  }

  void run_beside(std::span<const std::function<void()>> jobs,
                  const std::function<void()>& own) override {
    std::vector<std::jthread> threads;
    for (const auto& job : jobs) {
      try {
        threads.emplace_back(job);
      } catch (const std::system_error&) {
        job();  // a container's limit on threads costs time, not the check
      }
    }
    own();
  }

 private:
  cpu_set_t allowed_{};
  int kernel_log_ = -1;  ///< open for the life of the worker
};

/// The library stays loaded: unloading a driver that has threads running is not safe.
void* open_library(const std::string& name, std::string& error) {
  // WSL2 keeps the libraries in a folder that a container's loader may not know.
  for (const std::string folder : {"", "/usr/lib/wsl/lib/"}) {
    if (void* library = dlopen((folder + name).c_str(), RTLD_NOW | RTLD_LOCAL)) {
      error.clear();
      return library;
    }
    if (error.empty()) error = dlerror();
  }
  return nullptr;
}

template <class Call>
void load(void* library, Call& entry) {
  entry.function = reinterpret_cast<typename Call::Signature*>(dlsym(library, entry.symbol));
}

}  // namespace

std::shared_ptr<Host> real_host() { return std::make_shared<RealHost>(); }

Platform real_platform() {
  Platform platform;
  platform.host = std::make_shared<RealHost>();
#define GPUVET_LOAD(member, ...) load(library, table.member);
  if (void* library = open_library("libcuda.so.1", platform.cuda_error)) {
    cu::Table& table = platform.cuda;
    GPUVET_CUDA_CALLS(GPUVET_LOAD)
  }
  if (void* library = open_library("libnvidia-ml.so.1", platform.nvml_error)) {
    nvml::Table& table = platform.nvml;
    GPUVET_NVML_CALLS(GPUVET_LOAD)
  }
#undef GPUVET_LOAD
  return platform;
}

}  // namespace gpuvet::driver
