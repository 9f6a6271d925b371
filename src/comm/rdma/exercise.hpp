#pragma once

#include "comm/rdma/messages.hpp"

namespace gpuvet::rdma {

/// Gives each end its order at once, and returns their replies.
using Exchange = std::function<std::vector<Reply>(const std::vector<Order>&)>;

/// What has become of one rail: a port that is connected to itself, or one at each of two ends.
struct RailResult {
  std::vector<RdmaPort> ports;
  std::vector<PortReply> opened;     ///< by end
  std::vector<Measurement> figures;  ///< of the last `measure`
  std::optional<Defect> wrong;
  std::optional<Failure> failure;
  std::optional<std::size_t> blocked_end;  ///< that cannot be set up
  std::string obstacle;

  bool is_working() const { return !wrong && !failure && !blocked_end; }
  bool uses_host_memory() const;
  /// Adds its figures, or what went wrong. An obstacle is left to the caller.
  void add_to(Observations& seen) const;
};

/// Writes, reads and times small writes on several rails at once. Each transfer has fresh data, and
/// the receiver checks all of it. The first end posts all the work.
///
///   Exercise exercise(exchange, {own_ports, far_ports}, settings);
///   exercise.measure(exercise.all_rails());
///   for (const RailResult& rail : exercise.results()) rail.add_to(seen);
class Exercise {
 public:
  struct Settings {
    int samples = 0;  ///< in each direction
    std::uint32_t seed = 0;
    Seconds timeout{};  ///< for one transfer
  };

  /// Opens and connects the ports, which `ends` gives by end and then by rail.
  Exercise(Exchange exchange, const std::vector<std::vector<RdmaPort>>& ends, Settings settings);

  std::vector<int> all_rails() const;
  /// Measures those of `rails` that still work.
  void measure(const std::vector<int>& rails);
  /// The state and the counters of each port, by end.
  std::vector<HostState> count();
  const std::vector<RailResult>& results() const { return results_; }

 private:
  RailResult& result(int rail) { return results_.at(static_cast<std::size_t>(rail)); }
  std::vector<int> working(std::vector<int> rails);
  /// Returns the replies, and records whatever they say went wrong in that step.
  std::vector<Reply> ask_all(const std::vector<Order>& orders, std::string_view step);
  Reply ask(std::size_t end, const Order& order, std::string_view step);
  void connect();
  std::map<int, Seconds> transfer_once(const std::vector<int>& rails, Direction direction,
                                       bool small);
  void take_figure(const std::vector<int>& rails, Metric metric, Direction direction);

  Exchange exchange_;
  std::size_t ends_;
  Settings settings_;
  std::vector<RailResult> results_;
};

}  // namespace gpuvet::rdma
