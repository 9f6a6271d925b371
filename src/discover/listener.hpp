#pragma once

// What the machine says of itself with no context and no load: the kernel log, the driver's Xid
// events, and the counters of the bus, the host's CPUs and memory, and the network adapters.

#include "discover/monitor.hpp"
#include "model/observations.hpp"

namespace gpuvet::discover {

class Listener {
 public:
  /// It hears Xid events from now on. The request says which checks listen.
  Listener(driver::Platform& platform, const Monitor& monitor, const Request& request);

  /// All that has happened so far. It adds to `machine` what only these checks read.
  Observations first_look(Machine& machine);
  /// What has been logged since, and the counters as they stand.
  Observations look_again(const Machine& machine);

 private:
  /// Those that are new, and that belong to a check that was asked for.
  std::vector<LogEvent> events_in(std::string_view log, bool during_run);
  void add_xid_events(std::vector<LogEvent>& events) const;
  HostState read_counters(const Machine& machine) const;
  void validate_inforoms(Machine& machine) const;

  driver::Platform& platform_;
  const Monitor& monitor_;
  bool health_;
  bool nics_;
  bool host_;
  bool unhurried_;                 ///< it has time for what takes a tenth of a second
  nvml::EventSet xids_ = nullptr;  ///< open for the life of the worker
  Seconds log_end_{-1};
};

}  // namespace gpuvet::discover
