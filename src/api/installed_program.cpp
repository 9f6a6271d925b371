#include <dlfcn.h>
#include <link.h>

#include <array>
#include <climits>
#include <cstdlib>

#include "api/run_gpuvet.hpp"

namespace gpuvet {
inline namespace v1 {

std::string installed_program() {
  static const char in_this_library = 0;
  Dl_info library{};
  void* handle = nullptr;
  // The library's name can be relative to a folder that the caller has left; its origin is not.
  std::array<char, PATH_MAX> origin{};
  if (dladdr1(&in_this_library, &library, &handle, RTLD_DL_LINKMAP) == 0 ||
      dlinfo(handle, RTLD_DI_ORIGIN, origin.data()) != 0) {
    throw Error("cannot tell where libgpuvet is installed; name the program in Options::program");
  }
  const std::string name = library.dli_fname;
  const std::string loaded = std::string(origin.data()) + '/' + name.substr(name.rfind('/') + 1);

  // What was loaded can be a link from another prefix.
  std::array<char, PATH_MAX> resolved{};
  const std::string file = realpath(loaded.c_str(), resolved.data()) ? resolved.data() : loaded;
  const std::string program = file.substr(0, file.rfind('/') + 1) + GPUVET_PROGRAM_FROM_LIBRARY;
  if (realpath(program.c_str(), resolved.data()) == nullptr) {
    const int error = errno;
    throw api::system_failure("find '" + program + "', which is installed with libgpuvet", error);
  }
  return resolved.data();
}

}  // namespace v1
}  // namespace gpuvet
