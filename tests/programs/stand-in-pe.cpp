// gpuvet-pe with neither NVSHMEM nor a GPU, for the tests of how PEs' processes are handled. A
// call's `value` is the Mishap that befalls it; otherwise it answers with its process ID. Once
// reassigned, it answers with its first argument and that ID.

#include <fmt/format.h>

#include <csignal>
#include <cstdio>
#include <thread>

#include "comm/pes/messages.hpp"
#include "comm/pes/team.hpp"
#include "pes/mishaps.hpp"

namespace gpuvet::pes {
namespace {

void suffer(Mishap mishap) {
  if (mishap == Mishap::killed_late) std::this_thread::sleep_for(std::chrono::milliseconds(20));
  if (mishap == Mishap::killed || mishap == Mishap::killed_late) raise(SIGKILL);
  if (mishap == Mishap::stopped) raise(SIGSTOP);
  if (mishap == Mishap::hangs) pause();
  if (mishap == Mishap::reports) throw PeError({.code = 700, .call = "cuStreamQuery"});
  if (mishap != Mishap::exits) return;
  std::fputs("/build/src/host/mem/mem_heap.cpp:1761: non-zero status: 2 cuMemCreate failed \n",
             stderr);
  _exit(255);
}

}  // namespace
}  // namespace gpuvet::pes

int main(int argc, char** argv) {
  using namespace gpuvet;
  using namespace gpuvet::pes;
  if (argc != 6) return 2;
  const std::string pe = argv[1];
  std::string id;
  process::serve(
      service_of({[&](Bytes heap) { return pe == "0" ? std::to_string(heap.count) : ""; },
                  [&](const std::string& given) { id = given; },
                  [&](const Script& script) {
                    for (const Call& call : script) suffer(static_cast<Mishap>(call.value));
                    const Bytes heard{id.empty() ? 0 : std::stoull(id)};
                    return Answers(script.size(), {.value = getpid(), .bytes = heard});
                  }}),
      [](std::span<const std::string> arguments) {
        return [first = arguments.front()](std::string_view) {
          return fmt::format("{{\"{}\": {}}}\n", first, getpid());
        };
      });
}
