#include "nccl/nvidia/installation.hpp"

#include "model/values/text.hpp"
#include "nccl/nvidia/api.hpp"
#include "nccl/nvidia/processes.hpp"
#include "process/wheels.hpp"

namespace gpuvet::nccl {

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
