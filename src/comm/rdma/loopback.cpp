#include "comm/rdma/loopback.hpp"

#include "comm/rdma/exercise.hpp"
#include "model/values/text.hpp"

namespace gpuvet::rdma {
namespace {

/// This is above every share at which the judge calls a rate slow.
constexpr double recheck_share = 0.9;

class Loopback {
 public:
  Loopback(NodePorts& node, const Machine& machine, std::uint32_t seed, Seconds timeout)
      : node_(node), machine_(machine), settings_{3, seed, timeout} {}

  Observations run(std::vector<RdmaPort> ports) {
    std::erase_if(ports, [&](const RdmaPort& port) {
      if (facts_of(port).kind != NicKind::efa) return false;
      obstacles_["EFA has no reliable connections (RC); NCCL under --across does send through it"]
          .push_back(port.name);
      return true;
    });
    std::vector<RailResult> results = together_then_alone(ports);
    const std::size_t first_runs = results.size();
    for (std::size_t rail = 0; rail < first_runs; ++rail) {
      const RailResult& own = results[rail];
      if (own.blocked_end || own.uses_host_memory() || (own.is_working() && !is_slow(own)))
        continue;
      Exercise on_host_memory = open({on_host(own.ports.front())});
      on_host_memory.measure({0});
      results.push_back(on_host_memory.results().front());
    }
    return sum_up(results);
  }

 private:
  const Nic& facts_of(const RdmaPort& port) const { return *find_port(machine_, port.name); }

  Exercise open(const std::vector<RdmaPort>& ports) {
    settings_.seed += 1U << 12U;
    const auto exchange = [this](const std::vector<Order>& orders) {
      return std::vector{node_.execute(orders.front())};
    };
    return {exchange, {ports}, settings_};
  }

  auto kind_of(const RailResult& rail, const Measurement& figure) const {
    const Nic& port = facts_of(rail.ports.front());
    return std::tuple(port.model, port.rate_gbps, figure.direction);
  }

  bool is_slow(const RailResult& rail) {
    const double line = rdma_rate_of(facts_of(rail.ports.front())).value_or(Rate{}).gbps;
    return std::ranges::any_of(rail.figures, [&](const Measurement& figure) {
      return !is_latency(figure.metric) && !figure.all_at_once &&
             figure.value < recheck_share * std::max(line, best_[kind_of(rail, figure)]);
    });
  }

  void learn_best(const std::vector<RailResult>& results) {
    for (const RailResult& rail : results) {
      for (const Measurement& figure : rail.figures) {
        double& best = best_[kind_of(rail, figure)];
        best = std::max(best, figure.value);
      }
    }
  }

  std::vector<RailResult> together_then_alone(const std::vector<RdmaPort>& ports) {
    Exercise exercise = open(ports);
    exercise.measure(exercise.all_rails());
    const std::vector<RailResult> together = exercise.results();
    // A port that runs faster alone raises the standard for those that have not run alone yet.
    std::set<int> alone;
    for (int pass = 0; pass < 2; ++pass) {
      learn_best(exercise.results());
      for (const int rail : exercise.all_rails()) {
        const RailResult& own = exercise.results()[static_cast<std::size_t>(rail)];
        if (own.is_working() && is_slow(own) && alone.insert(rail).second) exercise.measure({rail});
      }
    }
    std::vector<RailResult> results = exercise.results();
    for (std::size_t rail = 0; rail < results.size(); ++rail) {
      std::vector<Measurement>& figures = results[rail].figures;
      const bool ran_alone = alone.contains(static_cast<int>(rail));
      for (Measurement& figure : figures) {
        figure.rechecked = ran_alone;
        figure.in_company = !ran_alone && ports.size() > 1;
      }
      for (Measurement figure : together[rail].figures) {
        figure.all_at_once = true;
        if (ran_alone && ports.size() > 1 && !is_latency(figure.metric)) figures.push_back(figure);
      }
    }
    return results;
  }

  /// Not every vendor's adapters can send to themselves. So their failure counts only where one of
  /// the same model has shown that they can.
  bool may_lack_loopback(const RailResult& rail, const std::vector<RailResult>& all) const {
    const Nic& port = facts_of(rail.ports.front());
    return rail.failure && !port.software && port.driver != "mlx5_core" &&
           std::ranges::none_of(all, [&](const RailResult& other) {
             return other.is_working() && facts_of(other.ports.front()).model == port.model;
           });
  }

  Observations sum_up(const std::vector<RailResult>& results) {
    Observations seen;
    std::map<Registration, std::size_t> proven;
    std::set<std::string> first_run_seen;
    for (const RailResult& rail : results) {
      const RdmaPort& port = rail.ports.front();
      const PortReply& opened = rail.opened.front();
      const bool first_run = first_run_seen.insert(port.name).second;
      if (rail.blocked_end || may_lack_loopback(rail, results)) {
        if (first_run)
          obstacles_
              [rail.blocked_end
                   ? rail.obstacle
                   : "it does not send to itself; `gpuvet-mpi --across` tests it with another node"]
                  .push_back(port.name);
        continue;
      }
      rail.add_to(seen);
      if (first_run && rail.is_working()) ++proven[opened.registration];
      if (port.gpu && rail.uses_host_memory()) {
        const std::string note =
            fmt::format("GPU memory could not be registered with an adapter ({}).", opened.refusal);
        if (!has(seen.notes, note)) seen.notes.push_back(note);
      }
    }
    for (const auto& [way, count] : proven) {
      seen.proofs.push_back(
          {Check::rdma,
           {},
           fmt::format("{} wrote and read back {}{}, with every byte right", counted(count, "port"),
                       way == Registration::host ? "" : "GPU memory by ", name_of(way))});
    }
    for (const auto& [obstacle, ports] : obstacles_) {
      seen.skipped.push_back(
          {Check::rdma, fmt::format("{}: {}",
                                    ports.size() > 2 ? counted(ports.size(), "port")
                                                     : fmt::format("{}", fmt::join(ports, " and ")),
                                    obstacle)});
    }
    return seen;
  }

  NodePorts& node_;
  const Machine& machine_;
  Exercise::Settings settings_;
  /// The highest rate among ports of one model and line rate, in one direction.
  std::map<std::tuple<std::string, std::optional<double>, std::optional<Direction>>, double> best_;
  std::map<std::string, std::vector<std::string>> obstacles_;  ///< with their ports
};

}  // namespace

Observations check_loopback(NodePorts& node, const Machine& machine, const std::vector<int>& gpus,
                            std::uint32_t seed, Seconds timeout) {
  return Loopback(node, machine, seed, timeout).run(rdma_ports(machine, gpus));
}

}  // namespace gpuvet::rdma
