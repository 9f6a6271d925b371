// gpuvet-pe: one PE, which does what gpuvet tells it. It is the only program that links NVSHMEM.
// Afterwards it can serve as a rank of NCCL, which saves starting the driver again.

#include <dlfcn.h>
#include <fmt/format.h>

#include "comm/nccl/nvidia/processes.hpp"
#include "comm/pes/messages.hpp"
#include "comm/pes/nvshmem/segments.hpp"
#include "comm/pes/pe/executor.hpp"
#include "comm/pes/program/nvshmem_library.hpp"
#include "model/values/text.hpp"

namespace {

gpuvet::pes::Segments* segments = nullptr;

template <class Function>
Function* from_system(Function* /*own*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NVSHMEM and the driver call these in place of the C library's; see segments.hpp.

extern "C" int shm_open(const char* name, int flags, mode_t mode) {
  if (segments != nullptr) {
    if (const std::optional<int> file = segments->open(name, flags)) return *file;
  }
  return from_system(shm_open, "shm_open")(name, flags, mode);
}

extern "C" int shm_unlink(const char* name) {
  if (segments != nullptr && segments->unlink(name)) return 0;
  return from_system(shm_unlink, "shm_unlink")(name);
}

int main(int argc, char** argv) {
  using namespace gpuvet;
  const std::vector<std::string_view> arguments(argv + 1, argv + argc);
  if (arguments.size() == 1 && arguments[0] == "--version") {
    fmt::print("{}: {}\n", pes::protocol_name(), pes::nvshmem_versions());
    return 0;
  }
  // PE, PE count, the GPU's UUID, the table of segments, timeout in seconds.
  const auto number = [&](std::size_t i) { return parse_number<int>(arguments[i]).value_or(-1); };
  if (arguments.size() != 5 || std::min({number(0), number(1), number(3)}) < 0) {
    fmt::print(stderr, "gpuvet starts this program itself. Try `gpuvet hello pes`.\n");
    return 2;
  }
  const Seconds timeout{parse_number<double>(arguments[4]).value_or(0)};
  setvbuf(stdout, nullptr, _IONBF, 0);  // NVSHMEM's last words must outlive a crash

  pes::Segments own_segments(number(3));
  segments = &own_segments;
  driver::Platform platform = driver::real_platform();
  // The first order takes a while to come. Opening the GPU calls this again, and checks the result.
  static_cast<void>(platform.cuda.init(0));
  std::atomic<bool> abandoned = false;
  std::optional<pes::NvshmemLibrary> library;
  library.emplace(pes::Identity{number(0), number(1)}, timeout / 2);
  // The worker decides when a PE has hung, since it alone can tell a stuck PE from those that wait
  // for it.
  std::optional<pes::Executor> executor;
  executor.emplace(platform, Gpu{.uuid = std::string(arguments[2])}, timeout * 10, abandoned,
                   *library);

  const pes::PeHandlers handlers{
      [&](Bytes heap) { return library->prepare(heap); },
      [&](const std::string& id) { library->take_id(id); },
      [&](const pes::Script& script) { return executor->perform(script); },
      [&] {
        library.reset();
        executor.reset();
      }};
  process::serve(pes::service_of(handlers),
                 [](std::span<const std::string> given) { return nccl::rank_service(given); });
  _exit(0);  // the other PEs may be gone, and NVSHMEM's exit handler would wait for them
}
