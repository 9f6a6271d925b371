#include "comm/rdma/pair.hpp"

#include "comm/rdma/exercise.hpp"
#include "model/values/text.hpp"
#include "process/helper_group.hpp"

namespace gpuvet::rdma {
namespace {

/// A cable with a poor signal needs gigabits of traffic to show an error.
constexpr int samples_between_nodes = 9;

Exchange exchange_with(process::HelperGroup& helpers, Seconds timeout) {
  return [&helpers, timeout](const std::vector<Order>& orders) {
    std::vector<std::string> requests;
    requests.reserve(orders.size());
    for (const Order& order : orders)
      requests.push_back(order.verb == Verb::none ? "" : encode(order));
    // The first order to open also starts CUDA, and makes a context on each GPU.
    const double turns = orders.front().verb == Verb::open ? 4 : 1;
    std::vector<Reply> replies;
    for (const std::string& line : helpers.exchange(requests, timeout * turns))
      replies.push_back(line.empty() ? Reply{} : decode_reply(line));
    return replies;
  };
}

Observations run_rails(const PairJob& job, process::HelperGroup& helpers) {
  // A helper must have given up on its transfer before it is given up on.
  Exercise exercise(exchange_with(helpers, job.timeout), job.ends,
                    {samples_between_nodes, job.seed, job.timeout / 2});
  const std::vector<HostState> before = exercise.count();
  exercise.measure(exercise.all_rails());
  Observations seen{.host_states = exercise.count()};
  for (std::size_t end = 0; end < before.size(); ++end) {
    std::vector<NicState>& ports = seen.host_states[end].nics;
    std::ranges::transform(before[end].nics, ports, ports.begin(), change_between);
  }
  for (const RailResult& rail : exercise.results()) {
    rail.add_to(seen);
    if (const auto end = rail.blocked_end)
      seen.skipped.push_back({Check::rdma, fmt::format("across {}: {}: {}", job.hosts[*end],
                                                       rail.ports[*end].name, rail.obstacle)});
  }
  return seen;
}

}  // namespace

Observations exercise_pair(const PairJob& job, const std::function<process::Helpers()>& start_all) {
  try {
    process::HelperGroup helpers(start_all(), job.deadline);
    return run_rails(job, helpers);
  } catch (const process::HelperError& error) {
    // That is a doubt about gpuvet's own process, and no finding on a port.
    const Failure& failure = error.failure;
    const std::string& host =
        job.hosts.at(failure.pes.empty() ? 0 : static_cast<std::size_t>(failure.pes.front()));
    return {.skipped = {{Check::rdma,
                         fmt::format("across {}: the process that sends RDMA stopped ({}: {})",
                                     host, name_of(failure.kind), quote(failure.message)),
                         {},
                         true}}};
  }
}

}  // namespace gpuvet::rdma
