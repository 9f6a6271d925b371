#pragma once

// The machine's RDMA network adapters, and its own error counters.

#include <map>
#include <span>
#include <vector>

#include "model/host_resources.hpp"
#include "model/pcie.hpp"
#include "model/values/names.hpp"
#include "model/values/units.hpp"

namespace gpuvet {

enum class NicKind { infiniband, roce, efa };
constexpr auto names_of(NicKind) { return names("infiniband", "roce", "efa"); }

/// `init` has a link, and no subnet manager has set it up.
enum class PortState { unknown, down, init, active };
constexpr auto names_of(PortState) { return names("unknown", "down", "init", "active"); }

/// From the number that sysfs gives, as in "4: ACTIVE".
constexpr PortState port_state_numbered(std::optional<int> number) {
  const int state = number.value_or(0);
  if (state == 1) return PortState::down;
  if (state == 2 || state == 3) return PortState::init;
  return state == 4 || state == 5 ? PortState::active : PortState::unknown;
}

/// How an adapter can reach GPU memory.
enum class GpuDirect { unknown, none, peermem, dma_buf };
constexpr auto names_of(GpuDirect) { return names("unknown", "none", "peermem", "dma-buf"); }

/// One port of an adapter.
struct Nic {
  std::string name;  ///< "mlx5_0"; "mlx4_0:2" for a further port
  NicKind kind = NicKind::infiniband;
  std::string model;  ///< its board's ID, or else its PCI IDs
  std::string address;
  std::string driver;       ///< "mlx5_core"
  std::string firmware;     ///< its version
  std::string guid;         ///< of the port, as 16 hexadecimal digits
  std::string serial;       ///< of the card; reading it takes root
  bool software = false;    ///< the kernel does the adapter's work, as with SoftRoCE
  std::optional<int> card;  ///< the same for the ports of one card, where no address shows that
  bool virtual_function = false;  ///< of an adapter that this machine also shows
  bool manages_switches = false;  ///< its board ID or its VPD says that it serves the NVSwitches
  PortState state = PortState::unknown;
  std::optional<double> rate_gbps;  ///< in bits
  std::optional<PcieLink> pcie;
  std::optional<PcieLink> pcie_maximum;
  std::string pcie_root;
  std::vector<PcieHop> pcie_path;
  std::optional<int> numa_node;
  std::vector<int> nearest_gpus;    ///< empty when none is nearer than the rest
  std::vector<Seconds> link_drops;  ///< how long ago, for those that the kernel logged lately
};

/// A name that the ports of one card share.
std::string card_of(const Nic& port);

/// Whether the port belongs to the bridge through which an HGX B200 or B300 manages its NVSwitches.
/// Linux lists that bridge as an InfiniBand adapter, but it leads to no network.
bool is_nvswitch_bridge(const Nic& port, std::span<const Nic> all);

/// The ports that can carry a job's traffic. Virtual functions count only where there is nothing
/// else, as in a pod, and so do adapters in software.
std::vector<const Nic*> network_ports(std::span<const Nic> all);
std::vector<const Nic*> active_network_ports(std::span<const Nic> all);

/// Whether kernels can post RDMA transfers themselves, through one library.
struct Readiness {
  bool ready = false;
  std::vector<std::string> missing;  ///< each is a phrase that can follow "it needs"
};

/// What a rise of one of a port's error counters shows.
enum class CounterKind {
  corrected,  ///< the link lost a packet to a poor signal
  recovery,   ///< the link had to train again
  fatal,      ///< the link stopped its traffic
  resent,     ///< a packet was lost somewhere between two adapters, and was sent again
};

struct PortCounter {
  std::string_view name;
  CounterKind kind;
};

/// By their names in sysfs. The last three are SoftRoCE's.
constexpr auto port_counters = std::to_array<PortCounter>({
    {"link_downed", CounterKind::fatal},
    {"local_link_integrity_errors", CounterKind::fatal},
    {"excessive_buffer_overrun_errors", CounterKind::fatal},
    {"link_error_recovery", CounterKind::recovery},
    {"symbol_error", CounterKind::corrected},
    {"port_rcv_errors", CounterKind::corrected},
    {"rx_icrc_encapsulated", CounterKind::corrected},
    {"local_ack_timeout_err", CounterKind::resent},
    {"packet_seq_err", CounterKind::resent},
    {"implied_nak_seq_err", CounterKind::resent},
    {"out_of_sequence", CounterKind::resent},
    {"rnr_nak_retry_err", CounterKind::resent},
    {"req_transport_retries_exceeded", CounterKind::resent},
    {"roce_slow_restart", CounterKind::resent},
    {"rcvd_seq_err", CounterKind::resent},
    {"completer_retry_err", CounterKind::resent},
    {"retry_exceeded_err", CounterKind::resent},
});

/// A counter that only a later gpuvet knows is of the mildest kind.
CounterKind kind_of_counter(std::string_view name);

/// The facts about one port that change.
struct NicState {
  std::string name;
  PortState state = PortState::unknown;
  std::map<std::string, std::uint64_t> errors;  ///< by their names in sysfs
};

/// The later state, with how far each counter has risen. Those that have not are left out.
NicState change_between(const NicState& before, const NicState& after);

/// The counters that belong to no GPU, at one moment.
struct HostState {
  std::optional<double> seconds;         ///< since boot
  std::map<std::string, AerCounts> aer;  ///< by address, along the path of each GPU and adapter
  std::optional<std::uint64_t> memory_corrected;
  std::optional<std::uint64_t> memory_uncorrected;
  std::vector<NicState> nics;
  std::optional<CpuDemand> cpu;
};

}  // namespace gpuvet
