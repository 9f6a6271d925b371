#include "pes/nvshmem/installation.hpp"

#include <fmt/format.h>

#include <cstring>
#include <filesystem>

#include "model/values/text.hpp"
#include "pes/messages.hpp"
#include "pes/team.hpp"
#include "process/child.hpp"

namespace gpuvet::pes {
namespace {

constexpr std::string_view host_library = "libnvshmem_host.so.3";
constexpr std::string_view wheel_libraries = "nvidia/nvshmem/lib";

std::string variable(const Environment& environment, const std::string& name) {
  const auto found = environment.find(name);
  return found == environment.end() ? "" : found->second;
}

bool holds_library(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::exists(folder / host_library, ignored);
}

/// Where pip puts NVIDIA's wheel when it puts gpuvet in `prefix`. That Python need not be active:
/// pipx links to the program, and services start it by its path.
std::vector<std::string> prefix_folders(const std::filesystem::path& prefix) {
  std::vector<std::filesystem::path> roots{prefix};  // pip install --target
  std::error_code error;
  for (const char* const libraries : {"lib", "lib64"}) {
    for (std::filesystem::directory_iterator each(prefix / libraries, error), end;
         !error && each != end; each.increment(error)) {
      if (!each->path().filename().string().starts_with("python3")) continue;
      roots.push_back(each->path() / "site-packages");
      roots.push_back(each->path() / "dist-packages");
    }
  }
  std::vector<std::string> folders;
  for (const std::filesystem::path& root : roots) {
    if (holds_library(root / wheel_libraries)) folders.push_back(root / wheel_libraries);
  }
  return folders;
}

std::vector<std::string> python_folders(const Environment& environment) {
  const std::string active = variable(environment, "VIRTUAL_ENV");
  const std::string python = active.empty() ? "python3" : active + "/bin/python3";
  std::string paths;
  try {
    paths =
        process::output_of({python, "-c", "import sys; print(*sys.path, sep='\\n')"}, environment);
  } catch (const std::system_error&) {
    return {};  // no Python
  }
  std::vector<std::string> folders;
  for (const std::string_view path : split(paths, '\n')) {
    const std::string folder = fmt::format("{}/{}", path, wheel_libraries);
    if (path.starts_with('/') && holds_library(folder)) folders.push_back(folder);
  }
  return folders;
}

/// Tries folders in turn, and keeps the first reason why a library that was there would not do.
class Search {
 public:
  Search(std::string program, Environment environment)
      : program_(std::move(program)), environment_(std::move(environment)) {}

  /// An empty `folder` leaves it to the loader.
  std::optional<Installation> attempt(const std::string& folder) {
    Installation found{.program = program_, .environment = environment_, .folder = folder};
    if (!folder.empty()) {
      std::string& path = found.environment["LD_LIBRARY_PATH"];
      path = path.empty() ? folder : folder + ':' + path;
    }
    const std::string said = process::output_of({program_, "--version"}, found.environment);
    const std::string problem = problem_with(said, found.version);
    if (problem.empty()) return found;
    const bool absent = contains(said, fmt::format("{}: cannot open shared object", host_library));
    if (!absent && problem_.empty()) {
      problem_ = fmt::format("the NVSHMEM {} {}",
                             folder.empty() ? "on the loader's path" : "in " + folder, problem);
    }
    return std::nullopt;
  }

  [[noreturn]] void give_up(std::string_view also) const {
    throw Unavailable(fmt::format("{}; run `pip install '{}'`{}",
                                  problem_.empty() ? "NVSHMEM is not installed" : problem_,
                                  GPUVET_NVSHMEM_REQUIREMENT, also));
  }

 private:
  /// A program that starts says "PROTOCOL: built for NVSHMEM 3.4.5, running with 3.5.19".
  std::string problem_with(std::string_view said, std::string& version) const {
    constexpr std::string_view marker = ": built for NVSHMEM ";
    const std::size_t at = said.find(marker);
    if (at == std::string_view::npos) {
      return fmt::format("cannot be loaded ({})", trim(split(said, '\n').front()));
    }
    if (!said.substr(0, at).ends_with(protocol_name())) {
      throw Unavailable(program_ + " is from another version of gpuvet; install the two together");
    }
    const auto words = split(split(said.substr(at + marker.size()), '\n').front(), ' ');
    version = words.back();
    const std::string_view built = words.front().substr(0, words.front().rfind('.'));
    if (release_of(version) >= release_of(built)) return {};
    return fmt::format("is version {}, and gpuvet-pe needs {} or later", version, built);
  }

  static std::pair<int, int> release_of(std::string_view version) {
    std::vector<std::string_view> parts = split(version, '.');
    parts.resize(2);
    return {parse_number<int>(parts[0]).value_or(0), parse_number<int>(parts[1]).value_or(0)};
  }

  std::string program_;
  Environment environment_;
  std::string problem_;
};

}  // namespace

std::string installed_program() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename("gpuvet-pe");
}

Installation find_installation(const std::string& program, const Environment& environment,
                               const std::string& built_against) {
  if (access(program.c_str(), X_OK) != 0) {
    throw Unavailable(built_against.empty()
                          ? "gpuvet-pe was not built; that needs nvcc 12 or newer, and NVSHMEM"
                          : "gpuvet-pe is not beside gpuvet; copy the two together");
  }
  Search search(program, environment);
  if (const std::string home = variable(environment, "NVSHMEM_HOME"); !home.empty()) {
    for (const std::string& folder : {home + "/lib", home + "/lib64", home}) {
      if (!holds_library(folder)) continue;
      if (auto found = search.attempt(folder)) return *found;
      search.give_up(" and unset NVSHMEM_HOME");
    }
  }
  if (auto found = search.attempt("")) return *found;
  const std::filesystem::path programs = std::filesystem::path(program).parent_path();
  for (const std::string& folder : prefix_folders(programs.parent_path())) {
    if (auto found = search.attempt(folder)) return *found;
  }
  if (const auto folder = (programs / built_against).lexically_normal();
      !built_against.empty() && holds_library(folder)) {
    if (auto found = search.attempt(folder)) return *found;
  }
  for (const std::string& folder : python_folders(environment)) {
    if (auto found = search.attempt(folder)) return *found;
  }
  search.give_up(", or set NVSHMEM_HOME");
}

Installation find_own_installation() {
  return find_installation(installed_program(), process::current_environment(),
                           GPUVET_NVSHMEM_LIBRARIES);
}

}  // namespace gpuvet::pes
