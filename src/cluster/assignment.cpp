#include "cluster/assignment.hpp"

#include <fmt/format.h>

#include "model/values/text.hpp"

namespace gpuvet::cluster {
namespace {

using exercises::Helpers;

/// Stands in for a helper that another rank has started.
class RemoteHelper final : public process::Helper {
 public:
  RemoteHelper(Mailbox& mailbox, int rank, int round, int lane)
      : mailbox_(mailbox), rank_(rank), round_(round), lane_(lane) {}

  void send(const std::string& request) override {
    mailbox_.send(rank_, Subject::to_helper, round_, request, lane_);
  }
  std::optional<std::string> poll() override {
    return mailbox_.take_from(rank_, Subject::from_helper, round_, lane_);
  }

 private:
  Mailbox& mailbox_;
  int rank_;
  int round_;
  int lane_;
};

/// Carries one exercise's messages between the leading rank and the other ranks' helpers.
struct HelperRelay {
  Mailbox& mailbox;
  int round;
  const Assignment& assignment;
  Check check;

  bool leads() const { return mailbox.rank() == assignment.ranks.front(); }

  /// Each helper of each exercise has a lane of the mailbox to itself.
  int lane(int place) const {
    return place * static_cast<int>(exercises::table.size()) +
           static_cast<int>(exercises::index_of(check));
  }

  std::vector<int> own_places() const {
    std::vector<int> places;
    for (std::size_t place = 0; place < assignment.ranks.size(); ++place) {
      if (assignment.ranks[place] == mailbox.rank()) places.push_back(static_cast<int>(place));
    }
    return places;
  }

  std::vector<int> other_ranks() const {
    std::vector<int> ranks = assignment.ranks;
    ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
    std::erase(ranks, mailbox.rank());
    return ranks;
  }

  std::unique_ptr<process::Helper> remote(std::size_t place) const {
    return std::make_unique<RemoteHelper>(mailbox, assignment.ranks.at(place), round,
                                          lane(static_cast<int>(place)));
  }

  /// For the leader, whose own helpers have the first places.
  Helpers with_remote_helpers(Helpers own) const {
    while (own.size() < assignment.ranks.size()) own.push_back(remote(own.size()));
    return own;
  }

  /// For the leader. An empty request ends another rank's `relay`.
  void stop_remote_helpers() const {
    for (std::size_t place = own_places().size(); place < assignment.ranks.size(); ++place)
      remote(place)->send("");
  }

  /// For the other ranks: passes requests and replies on until the leader is done.
  void relay(const std::function<Helpers()>& start, Clock::time_point deadline) const {
    const int leader = assignment.ranks.front();
    const std::vector<int> places = own_places();
    const auto answer = [&](std::size_t own, const std::string& reply) {
      mailbox.send(leader, Subject::from_helper, round, reply, lane(places[own]));
    };
    try {
      const Helpers helpers = start();
      bool over = false;
      const auto pass_on = [&] {
        bool any = false;
        for (std::size_t own = 0; own < helpers.size() && !over; ++own) {
          const std::optional<std::string> reply = helpers[own]->poll();
          if (reply) answer(own, *reply);
          const auto request =
              mailbox.take_from(leader, Subject::to_helper, round, lane(places[own]));
          over = request && request->empty();
          if (request && !over) helpers[own]->send(*request);
          any = any || reply || request;
        }
        return any;
      };
      while (!over && poll_until(pass_on, deadline)) {
      }
      for (const auto& helper : helpers) helper->kill();
    } catch (const std::exception& error) {
      answer(0, process::failure_reply(
                    {.kind = FailureKind::internal, .message = what_happened(error)}));
    }
  }

  sim::NetworkLink simulated_link() const {
    return {fmt::format("{}/{}", assignment.ranks.front(), round), round,
            [*this](const std::string& packet) {
              for (const int rank : other_ranks())
                mailbox.send(rank, Subject::packet, round, packet, lane(0));
            },
            [*this]() -> std::optional<std::string> {
              auto message = mailbox.take(Subject::packet, round, lane(0));
              return message ? std::optional(std::move(message->body)) : std::nullopt;
            }};
  }
};

Observations run_exercise(const HelperRelay& relay, const AcrossSettings& settings,
                          Clock::time_point deadline) {
  const Assignment& assignment = relay.assignment;
  const exercises::ClusterJob job{
      .gpus = assignment.gpus,
      .uuids = assignment.uuids,
      .hosts = assignment.hosts,
      .ports = assignment.ports,
      .own_places = relay.own_places(),
      .rdma = assignment.rdma,
      .network_only = assignment.network_only,
      .patient = assignment.patient,
      .scale = assignment.scale,
      // Data that an earlier round left in memory must not pass for this round's.
      .seed = settings.seed + (static_cast<std::uint32_t>(relay.round + 1) << 16U),
      .timeout = settings.timeout,
      .deadline = deadline,
      .simulated_link = relay.simulated_link()};
  const auto start_own = [&] { return settings.runners.at(relay.check).start_own(job); };
  if (!relay.leads()) {
    relay.relay(start_own, deadline);
    return {};
  }
  return settings.runners.at(relay.check).lead(job, [&] {
    return relay.with_remote_helpers(start_own());
  });
}

/// By NCCL's routes. Where its data also crosses NVLink between nodes, that is what counts, since
/// no node's adapters then set the pace.
Wire wire_between(const Assignment& assignment, const std::vector<NcclSetup>& setups) {
  const auto any_by = [&](NcclTransport transport) {
    return std::ranges::any_of(
        setups, [&](const NcclSetup& setup) { return leaves_node_by(setup, transport); });
  };
  if (assignment.same_node()) return Wire::unknown;
  if (any_by(NcclTransport::p2p)) return Wire::nvlink;
  return assignment.network_only || any_by(NcclTransport::rdma) || any_by(NcclTransport::sockets)
             ? Wire::network
             : Wire::unknown;
}

}  // namespace

Observations run_assignment(Mailbox& mailbox, int round, const Assignment& assignment,
                            const AcrossSettings& settings) {
  const auto deadline = after(settings.longest());
  for (const auto& [check, runner] : settings.runners) {
    if (!has(assignment.checks, check)) runner.release();
  }
  Observations seen;
  for (const Check check : assignment.checks) {
    const HelperRelay relay{mailbox, round, assignment, check};
    // After one exercise has hung, the next would most likely wait just as long.
    if (std::ranges::count(seen.failures, FailureKind::hang, &Failure::kind) == 0)
      seen.append(run_exercise(relay, settings, deadline));
    if (relay.leads()) relay.stop_remote_helpers();
  }
  for (Failure& failure : seen.failures)
    failure.hurried = failure.kind == FailureKind::hang && Clock::now() >= deadline;
  for (Measurement& each : seen.measurements) each.wire = wire_between(assignment, seen.nccl);
  return seen;
}

}  // namespace gpuvet::cluster
