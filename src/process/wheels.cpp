#include "process/wheels.hpp"

#include "model/values/text.hpp"
#include "process/child.hpp"

namespace gpuvet::process {
namespace {

using Paths = std::vector<std::filesystem::path>;

Paths found_under(const Paths& roots, const std::filesystem::path& file) {
  Paths found;
  std::error_code ignored;
  for (const std::filesystem::path& root : roots) {
    if (std::filesystem::exists(root / file, ignored)) found.push_back(root / file);
  }
  return found;
}

}  // namespace

Paths in_active_python(const std::filesystem::path& file, const Environment& environment) {
  const auto active = environment.find("VIRTUAL_ENV");
  const bool none = active == environment.end() || active->second.empty();
  const std::string python = none ? "python3" : active->second + "/bin/python3";
  std::string said;
  try {
    said = output_of({python, "-c", "import sys; print(*sys.path, sep='\\n')"}, environment);
  } catch (const std::system_error&) {
    return {};  // no Python
  }
  Paths roots;
  for (const std::string_view path : split(said, '\n')) {
    if (path.starts_with('/')) roots.emplace_back(path);
  }
  return found_under(roots, file);
}

Paths in_prefix(const std::filesystem::path& file, const std::filesystem::path& prefix) {
  Paths roots{prefix};  // pip install --target
  std::error_code error;
  for (const char* const libraries : {"lib", "lib64"}) {
    for (std::filesystem::directory_iterator each(prefix / libraries, error), end;
         !error && each != end; each.increment(error)) {
      if (!each->path().filename().string().starts_with("python3")) continue;
      roots.push_back(each->path() / "site-packages");
      roots.push_back(each->path() / "dist-packages");
    }
  }
  return found_under(roots, file);
}

}  // namespace gpuvet::process
