#include "comm/nccl/nvidia/processes.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "comm/nccl/nvidia/driver_calls.hpp"
#include "comm/nccl/nvidia/loaded_library.hpp"
#include "comm/nccl/rank/rank.hpp"
#include "model/values/text.hpp"
#include "process/wheels.hpp"

namespace gpuvet::nccl {
namespace {

int print_loaders_library() {
  void* const library = dlopen(api::library_name, RTLD_LAZY | RTLD_LOCAL);
  const link_map* map = nullptr;
  if (library == nullptr || dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0)
    return 1;
  fmt::print("{}\n", map->l_name);
  return 0;
}

struct RankProcess {
  RankProcess(const std::string& path, driver::Platform own)
      : platform(std::move(own)), library(path, *platform.host), rank(platform, library) {}

  driver::Platform platform;
  LoadedLibrary library;
  Rank rank;
};

}  // namespace

process::Service rank_service(std::span<const std::string> arguments,
                              const std::function<void(driver::Platform&)>& adjust) {
  prctl(PR_SET_NAME, "gpuvet-nccl");
  unsetenv("NCCL_COMM_ID");  // a launcher's value would send every job to one address
  driver::Platform platform = driver::real_platform();
  use_primary_contexts(platform.cuda);
  if (adjust) adjust(platform);
  // It is never destroyed, since an orderly end would wait for the other ranks.
  static RankProcess* own = nullptr;
  own = new RankProcess(arguments.front(), std::move(platform));
  return [](std::string_view line) { return encode(own->rank.execute(decode_order(line))); };
}

int serve_as_rank(std::span<const std::string> arguments,
                  const std::function<void(driver::Platform&)>& adjust) {
  if (arguments.empty()) return print_loaders_library();
  setvbuf(stdout, nullptr, _IONBF, 0);  // NCCL's last words must outlive a crash
  process::serve(rank_service(arguments, adjust));
  _exit(0);
}

RankStarter real_ranks(const std::string& library, const std::string& program) {
  return [=](const Job& /*job*/, const std::vector<int>& ranks) {
    process::Launch launch{.program = program, .environment = process::current_environment()};
    // A rank must queue its work before the others' can finish.
    launch.environment.erase("CUDA_LAUNCH_BLOCKING");
    Ranks started;
    for (const int rank : ranks) {
      launch.arguments = {"gpuvet", std::string(rank_argument), library, std::to_string(rank)};
      started.push_back(process::start_helper(launch, error_lines_in, remove_shared_memory));
    }
    return started;
  };
}

RankStarter real_ranks(process::SpareHelpers& spare) {
  return [&spare, library = std::string()](const Job& job, const std::vector<int>& ranks) mutable {
    if (library.empty()) library = find_library();
    Ranks taken = spare.take(ranks.size());
    for (const auto& rank : taken) rank->reassign({library}, error_lines_in, remove_shared_memory);
    return taken.empty() ? real_ranks(library)(job, ranks) : std::move(taken);
  };
}

std::string error_lines_in(std::string_view log) {
  constexpr std::string_view mark = " NCCL WARN ";
  constexpr std::size_t longest_line = 200;
  std::vector<std::string> warnings;
  for (const std::string_view line : split(log, '\n')) {
    const std::size_t at = line.find(mark);
    if (at == std::string_view::npos || warnings.size() == 2) continue;
    // "host:1:2 [0] transport/nvls.cc:158 NCCL WARN Cuda failure": the place tells much. From 2.30
    // on, the function follows it in brackets.
    std::string_view lead = line.substr(0, at);
    if (lead.ends_with(')')) lead = lead.substr(0, lead.rfind(" ("));
    warnings.push_back(
        fmt::format("{}{}", lead.substr(lead.rfind(' ') + 1), line.substr(at, longest_line)));
  }
  return fmt::format("{}", fmt::join(warnings, "; "));
}

void remove_shared_memory(std::string_view log) {
  constexpr std::string_view start = "/dev/shm/nccl-";
  for (const std::string_view line : split(log, '\n')) {
    const std::size_t at = line.find(start);
    if (at == std::string_view::npos) continue;
    const std::string_view lead = line.substr(0, at);
    if (!lead.empty() && !lead.ends_with("shared memory in ") &&
        !lead.ends_with("failed to extend "))
      continue;
    const std::string path(trim(split(line.substr(at), ' ').front()));
    if (!contains(path.substr(start.size()), "/")) unlink(path.c_str());
  }
}

std::string find_library(const std::string& program, const process::Environment& environment) {
  const std::filesystem::path in_wheel =
      std::filesystem::path("nvidia/nccl/lib") / api::library_name;
  if (const auto found = process::in_active_python(in_wheel, environment); !found.empty())
    return found.front();

  std::error_code ignored;
  const std::filesystem::path own = std::filesystem::canonical(program, ignored);
  const std::string said = process::output_of({program, std::string(rank_argument)}, environment);
  for (const std::string_view line : split(said, '\n')) {
    if (line.ends_with(api::library_name) && std::filesystem::exists(line, ignored))
      return std::string(line);
  }

  const std::filesystem::path prefix = own.parent_path().parent_path();
  if (const auto found = process::in_prefix(in_wheel, prefix); !found.empty()) return found.front();
  // Only a build folder has this link, to the wheel that `make` brought.
  const std::filesystem::path brought = prefix / "lib/gpuvet/nccl" / api::library_name;
  if (std::filesystem::exists(brought, ignored)) return brought;
  throw process::Unavailable("NCCL is not installed; run `pip install " GPUVET_NCCL_PACKAGE "`");
}

}  // namespace gpuvet::nccl
