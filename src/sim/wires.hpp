#pragma once

// The channels of a machine, and the way that data takes through them.

#include "sim/hardware.hpp"
#include "sim/timeline.hpp"

namespace gpuvet::sim {

enum class Mover { copy_engine, kernel };

/// A counter that rises by so much for each true-size byte.
struct CounterUpdate {
  double* counter;
  double per_byte;
};

struct Route {
  Mover mover;
  std::vector<Claim> claims;
  std::vector<CounterUpdate> taps;
  std::vector<int> gpus;
  Rate limit{1e9};
  Seconds setup{};    ///< of one transfer
  Seconds latency{};  ///< of one read
  bool hangs = false;
};

class Wires {
 public:
  explicit Wires(Hardware& hardware);

  /// Adds the way between `worker` and memory at `place`: its own, a peer's, or the host's.
  void reach(Route& route, int worker, int place, bool writes);
  /// Adds the way from one GPU's memory through the host's to another's.
  void stage(Route& route, int from, int to);
  /// Limits a copy out of host memory that another GPU pinned, which ends a staged copy that the
  /// program makes itself.
  void relay(Route& route) const;
  /// The most that the route gives with nothing else on it.
  Rate lone_rate(const Route& route, int worker) const;

 private:
  struct Duplex {
    Channel in;
    Channel out;
    Channel both;
  };
  struct GpuChannels {
    Channel memory;
    Duplex host;
    Channel nvlink_in;
    Channel nvlink_out;
  };

  GpuChannels& of(int gpu) { return gpus_.at(static_cast<std::size_t>(gpu)); }
  void touch_memory(Route& route, int gpu);
  /// Returns the rate of the GPU's own link.
  Rate cross_pcie(Route& route, int gpu, bool outward, bool past_switch);
  void cross_to_host(Route& route, int gpu, bool outward);
  void cross_host(Route& route, int from, int to);
  void cross_to_peer(Route& route, int from, int to);
  Rate cross_nvlink(Route& route, int from, int to);

  Hardware& hardware_;
  std::vector<GpuChannels> gpus_;
  std::vector<Duplex> uplinks_;
  Channel fabric_;  ///< that all peer copies share, where it is congested
  std::map<std::pair<int, int>, Channel> direct_links_;
};

}  // namespace gpuvet::sim
