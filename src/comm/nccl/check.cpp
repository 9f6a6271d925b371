#include "comm/nccl/check.hpp"

#include <fmt/format.h>

#include <numeric>

#include "comm/nccl/shared_memory.hpp"
#include "logs/nccl_log.hpp"
#include "model/topology.hpp"

namespace gpuvet::nccl {
namespace {

/// Why ranks cannot use this GPU; empty when they can.
std::string_view obstacle(const Machine& machine, const Gpu& gpu, bool named) {
  if (gpu.compute_mode == ComputeMode::exclusive)
    return "exclusive-process mode admits one process to a GPU, and the ranks would be more";
  if (machine.wsl2.value_or(false) && !named) return "under WSL2 it runs only with --only nccl";
  return {};
}

class NodeCheck {
 public:
  NodeCheck(const RankStarter& start, const Machine& machine, const Request& request,
            const Settings& settings)
      : start_(start), machine_(machine), request_(request), settings_(settings) {}

  /// When NVLS may be what stopped the job, it runs again without it.
  Observations between_gpus(const std::vector<int>& gpus) {
    Job job = job_on(gpus, ranks_on(gpus, request_));
    Workload workload = workload_of(size_for(job));
    if (job.mode.reach == Reach::node) {
      workload.probe = settings_.probe;
      workload.shm_short = is_short_of_shared_memory(machine_, gpus, job.size());
    }
    Observations with_nvls = run_and_repeat_a_hang(job, workload);
    if (!may_be_nvls(job, with_nvls) || !repeatable_) return with_nvls;

    job.mode.without_nvls = true;
    Observations without = run(job, workload);
    if (!without.failures.empty() || without.nccl.empty()) return with_nvls;
    const Failure& failure = with_nvls.failures.front();
    without.nccl.front().retried_without_nvls = true;
    without.nccl.front().nvls_error = failure.kind == FailureKind::hang
                                          ? "twice, all ranks hung (" + failure.message + ")"
                                          : failure.message;
    return without;
  }

  /// Two GPUs at a time, so that a slow figure has only two adapters to blame.
  Observations through_adapters(const std::vector<int>& gpus) {
    if (network_ports(machine_.nics).empty())
      return {.skipped = {{Check::nccl, "--across found no RDMA adapter to send through"}}};
    Workload workload = workload_of(mib(256));
    workload.collectives = {Metric::allreduce};
    workload.latency = false;
    const std::vector<int> senders = gpus_beside_adapters(machine_, gpus);
    Observations seen;
    for (std::size_t at = 0; at < senders.size() && seen.failures.empty() && seen.skipped.empty();
         at += 2) {
      Job job = job_on({senders[at], senders[(at + 1) % senders.size()]}, 2);
      job.mode.reach = Reach::own_adapters;
      seen.append(run_and_repeat_a_hang(job, workload));
    }
    for (Skip& skip : seen.skipped) skip.wanted = true;
    return seen;
  }

 private:
  Job job_on(const std::vector<int>& gpus, int ranks) const {
    const bool shared = ranks > std::ssize(gpus);
    // Ranks that share a GPU take turns on it, and so wait longer for one another.
    Job job{.timeout = settings_.timeout * (shared ? 1 + ranks / 8 : 1)};
    if (shared) job.mode.reach = gpus.size() == 1 ? Reach::one_gpu : Reach::shared_gpu;
    for (std::size_t rank = 0; rank < static_cast<std::size_t>(ranks); ++rank) {
      const Gpu& gpu = machine_.gpu(gpus[rank % gpus.size()]);
      job.members.push_back({gpu.index, gpu.uuid});
    }
    return job;
  }

  /// Past the point where the rate on its wire stops rising much.
  Bytes size_for(const Job& job) const {
    if (shares_gpus(job.mode.reach) || machine_.instrumented) return mib(8);
    const auto linked = [&](const Member& member) {
      return active_nvlinks(machine_.gpu(member.gpu)) > 0;
    };
    return std::ranges::any_of(job.members, linked) ? gib(1) : mib(128);
  }

  Workload workload_of(Bytes size) const {
    const bool table = request_.command == Command::bandwidth;
    Workload workload{.collectives = {Metric::allreduce, Metric::allgather, Metric::reducescatter,
                                      Metric::alltoall},
                      .sizes = table ? request_.sizes : std::vector{size},
                      .repeat = request_.repeat,
                      .latency = !table,
                      .scale = machine_.scale,
                      .deadline = settings_.deadline};
    for (Bytes& each : workload.sizes) each = std::max(machine_.scaled(each), Bytes{1});
    return workload;
  }

  Observations run(const Job& job, Workload workload) {
    workload.seed = settings_.seed + (++jobs_ << 8U);
    std::vector<int> ranks(job.members.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    return exercise(job, workload, [&] { return start_(job, ranks); });
  }

  /// One hang does not tell a slow start from a fault, nor NVLS from chance. So the job runs again
  /// as it was, with longer to start.
  Observations run_and_repeat_a_hang(Job job, const Workload& workload) {
    Observations first = run(job, workload);
    if (first.failures.empty()) return first;
    const Failure& failure = first.failures.front();
    if (failure.kind != FailureKind::hang || failure.hurried || !first.defects.empty() ||
        !(failure.at_start || may_be_nvls(job, first)))
      return first;
    // Under a time limit, some time must remain for a run without NVLS.
    const Seconds spare = Seconds(workload.deadline - Clock::now()) - job.timeout * 2;
    job.patience = std::clamp(spare / (job.timeout * start_turns), 1.0, 3.0);
    Observations second = run(job, workload);
    repeatable_ = !second.failures.empty() && !second.failures.front().hurried;
    if (!failure.at_start && !repeatable_) return first;
    if (second.failures.empty()) {
      second.notes.push_back(fmt::format(
          "NCCL was slow to start ({}), and started at the second try.", failure.message));
    }
    return second;
  }

  /// A broken fabric makes NCCL refuse, or makes all its ranks wait in the driver.
  bool may_be_nvls(const Job& job, const Observations& seen) const {
    if (seen.failures.empty() || job.mode.reach != Reach::node) return false;
    const Failure& failure = seen.failures.front();
    if (failure.kind == FailureKind::message) return logs::speaks_of_nvls(failure.message);
    const Gpu& gpu = machine_.gpu(job.member(0).gpu);
    return failure.kind == FailureKind::hang && !failure.hurried &&
           std::ssize(failure.ranks) == job.size() && gpu.compute_capability >= 90 &&
           route_between(machine_, gpu.index, job.member(1).gpu).through_switch;
  }

  const RankStarter& start_;
  const Machine& machine_;
  const Request& request_;
  const Settings& settings_;
  std::uint32_t jobs_ = 0;
  bool repeatable_ = true;  ///< false after a hang that a repeat did not bring back
};

}  // namespace

int ranks_on(const std::vector<int>& gpus, const Request& request) {
  return request.ranks.value_or(std::max(static_cast<int>(gpus.size()), 2));
}

Observations check(const RankStarter& start, const Machine& machine, const Request& request,
                   std::vector<int> gpus, const Settings& settings) {
  const bool named = request.command == Command::bandwidth || has(request.named, Check::nccl);
  Observations seen;
  std::erase_if(gpus, [&](int gpu) {
    const std::string reason(obstacle(machine, machine.gpu(gpu), named));
    if (!reason.empty()) seen.skipped.push_back({Check::nccl, reason, {gpu}});
    return !reason.empty();
  });
  NodeCheck node(start, machine, request, settings);
  if (gpus.size() > 1 || (named && !gpus.empty())) {
    seen.append(node.between_gpus(gpus));
  } else if (!gpus.empty()) {
    seen.skipped.push_back({Check::nccl, "no second GPU could take part", gpus});
  }
  if (request.across && !seen.proofs.empty()) seen.append(node.through_adapters(gpus));
  for (Skip& skip : seen.skipped) skip.wanted = skip.wanted || named;
  return seen;
}

}  // namespace gpuvet::nccl
