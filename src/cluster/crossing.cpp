#include "cluster/crossing.hpp"

#include <fmt/format.h>

#include "pes/exercise/exercise.hpp"
#include "pes/messages.hpp"
#include "pes/nvshmem/processes.hpp"
#include "sim/network.hpp"

namespace gpuvet::cluster {
namespace {

/// The helper that another rank has started.
class RemoteHelper final : public process::Helper {
 public:
  RemoteHelper(const Meeting& meeting, int rank) : meeting_(meeting), rank_(rank) {}

  void send(const std::string& request) override {
    meeting_.mailbox.send(rank_, Subject::to_helper, meeting_.round, request);
  }
  std::optional<std::string> poll() override {
    return meeting_.mailbox.take_from(rank_, Subject::from_helper, meeting_.round);
  }

 private:
  const Meeting& meeting_;
  int rank_;
};

/// The exercise tells GPUs apart by their index, and every node has a GPU 0.
pes::Job job_of(const Assignment& assignment, Seconds patience) {
  pes::Job job{.patience = patience, .remote = true};
  for (std::size_t pe = 0; pe < assignment.ranks.size(); ++pe) {
    const bool shared = assignment.same_node && assignment.gpus.at(pe) == assignment.gpus.at(0);
    job.gpus.push_back(
        {.index = shared ? 0 : static_cast<int>(pe), .uuid = assignment.uuids.at(pe)});
  }
  return job;
}

void name_true_gpus(Observations& seen, const Assignment& assignment) {
  const auto rename = [&](auto& items) {
    for (auto& item : items) {
      for (int& gpu : item.gpus) gpu = assignment.gpus.at(static_cast<std::size_t>(gpu));
    }
  };
  rename(seen.measurements);
  rename(seen.proofs);
  rename(seen.defects);
  rename(seen.failures);
  rename(seen.skipped);
  for (Measurement& each : seen.measurements)
    each.wire = assignment.same_node ? Wire::unknown : Wire::network;
}

Observations lead(const Meeting& meeting, const CrossingSettings& settings) {
  const auto deadline = after(settings.longest());
  const Assignment& assignment = meeting.assignment;
  const auto others = std::span(assignment.ranks).subspan(1);
  const pes::Job job = job_of(assignment, settings.patience);
  Machine all{.scale = assignment.scale};
  for (const Gpu& gpu : job.gpus) {
    if (all.find(gpu.index) == nullptr) all.gpus.push_back(gpu);
  }
  const auto make_team = [&](const pes::Job&) {
    std::vector<std::unique_ptr<process::Helper>> pes;
    pes.push_back(settings.start(job, meeting));
    for (const int rank : others) pes.push_back(std::make_unique<RemoteHelper>(meeting, rank));
    return pes::team_of(process::HelperGroup(std::move(pes), deadline), settings.patience);
  };
  // Data that an earlier round left in memory must not pass for this one's.
  const pes::Seed seed = settings.seed + (static_cast<pes::Seed>(meeting.round + 1) << 16U);
  Observations seen = pes::Exercise(all, job, seed).run(make_team, false);
  for (const int rank : others) meeting.mailbox.send(rank, Subject::to_helper, meeting.round, "");
  name_true_gpus(seen, assignment);
  return seen;
}

/// Passes requests and replies on, until an empty request.
void relay(const Meeting& meeting, const CrossingSettings& settings) {
  const auto deadline = after(settings.longest());
  const int leader = meeting.assignment.ranks.front();
  const auto helper = settings.start(job_of(meeting.assignment, settings.patience), meeting);
  bool over = false;
  const auto pass_on = [&] {
    if (const std::optional<std::string> reply = helper->poll()) {
      meeting.mailbox.send(leader, Subject::from_helper, meeting.round, *reply);
      return true;
    }
    const auto request = meeting.mailbox.take_from(leader, Subject::to_helper, meeting.round);
    over = request && request->empty();
    if (request && !over) helper->send(*request);
    return request.has_value();
  };
  while (!over && poll_until(pass_on, deadline)) {
  }
}

}  // namespace

Observations cross(Mailbox& mailbox, int round, const Assignment& assignment,
                   const CrossingSettings& settings) {
  const Meeting meeting{mailbox, round, assignment};
  if (meeting.own() == 0) return lead(meeting, settings);
  try {
    relay(meeting, settings);
  } catch (const std::exception& error) {
    mailbox.send(assignment.ranks.front(), Subject::from_helper, round,
                 process::failure_reply({.kind = FailureKind::internal, .message = error.what()}));
  }
  return {};
}

PeStarter real_pes(pes::Installation installation) {
  return [installation = std::move(installation)](const pes::Job& job, const Meeting& meeting) {
    pes::Installation own = installation;
    own.environment = (meeting.assignment.same_node ? pes::pe_environment
                                                    : pes::network_environment)(own.environment);
    return pes::start_pe(own, job, meeting.own());
  };
}

PeStarter simulated_pes(const sim::Options& simulation) {
  return [make = sim::network_pes(simulation)](const pes::Job& job, const Meeting& meeting) {
    const std::vector<int>& ranks = meeting.assignment.ranks;
    const int partner = meeting.own() == 0 ? ranks.back() : ranks.front();
    Mailbox& mailbox = meeting.mailbox;
    const int round = meeting.round;
    return make(job, meeting.own(),
                {fmt::format("{}/{}", ranks.front(), round), round,
                 [=, &mailbox](const auto& packet) {
                   mailbox.send(partner, Subject::packet, round, packet);
                 },
                 [=, &mailbox] { return mailbox.take_from(partner, Subject::packet, round); }});
  };
}

}  // namespace gpuvet::cluster
