#pragma once

// What the user asked for.

#include "model/machine.hpp"
#include "model/tables/checks.hpp"

namespace gpuvet {

enum class Command { check, bandwidth, hello, topo, explain, compare, cluster, watch };
constexpr auto names_of(Command) {
  return names("check", "bandwidth", "hello", "topo", "explain", "compare", "cluster", "watch");
}

enum class Path { nvlink, direct, pcie, host, local, nccl, nvshmem };
constexpr auto names_of(Path) {
  return names("nvlink", "direct", "pcie", "host", "local", "nccl", "nvshmem");
}

/// Who moves the data: a copy engine, or a kernel on the SMs.
enum class Engine { copy, sm };
constexpr auto names_of(Engine) { return names("copy", "sm"); }
/// As a table calls it.
constexpr std::string_view engine_name(Engine engine) {
  if (!is_known(engine)) return name_of(engine);
  return engine == Engine::sm ? "kernel" : "copy engine";
}

enum class Hello { kernel, vecadd, pes };
constexpr auto names_of(Hello) { return names("kernel", "vecadd", "pes"); }

constexpr int most_pes = 32;  ///< that `--pes` and `--ranks` take

/// The command line, after it has been validated. The plan is a function of this and the `Machine`.
/// A report keeps it, so that a later reader can tell a check that was not asked for from one that
/// did not finish.
///
///     const Request request{.level = Level::quick, .checks = {Check::driver, Check::memory}};
struct Request {
  Command command = Command::check;
  /// The GPUs to use, once discovery has resolved them. `bandwidth` can hold one index twice, for
  /// two contexts on one GPU.
  std::vector<int> devices;

  Level level = Level::standard;
  std::vector<Check> checks;  ///< to run
  std::vector<Check> named;   ///< asked for by name, so that skipping one is `incomplete`
  std::optional<int> expect_gpus;
  std::string expect_model;  ///< the GPU that was ordered, as the user typed it
  bool expect_file = false;  ///< the machine was compared with an `--expect` file
  /// What that file asked, such as "/rates/peer", each with its number, or 0 if it is not one.
  std::map<std::string, double> expect_keys;
  /// The values of those keys that are not numbers, such as "H200" and "true".
  std::map<std::string, std::string> expect_texts;
  std::optional<int> pes;
  std::optional<int> ranks;
  bool across = false;   ///< also between nodes, or through a lone node's adapters
  Seconds duration{60};  ///< of the burn-in, or of `watch`

  std::vector<Path> paths;  ///< empty until discovery, when the user chose none
  std::vector<Bytes> sizes;
  bool paths_named = false;  ///< the user chose them, so that leaving one out is `incomplete`
  bool sizes_named = false;
  Engine engine = Engine::copy;
  bool duplex = false;
  bool pageable = false;  ///< also copy to and from host memory that is not pinned
  int repeat = 1;

  Hello hello = Hello::kernel;
  Shape grid{2};
  Shape block{4};
  std::uint64_t elements = 1000;
};

/// Whether it asks only about the host, or about the network adapters, which can send from host
/// memory.
inline bool needs_no_gpu(const Request& request) {
  const auto does_without = [](Check check) {
    return has(std::array{Check::driver, Check::nic, Check::rdma, Check::host}, check);
  };
  return (has(request.named, Check::rdma) || has(request.named, Check::host)) &&
         !request.expect_gpus && request.expect_model.empty() &&
         std::ranges::all_of(request.checks, does_without);
}

/// Whether it only reads what the machine says of itself, and so disturbs no job.
inline bool only_listens(const Request& request) {
  const auto listens = [](Check check) { return row_of(check).listens; };
  return std::ranges::any_of(request.checks, listens) &&
         std::ranges::all_of(request.checks,
                             [&](Check check) { return check == Check::driver || listens(check); });
}

}  // namespace gpuvet
