// The NCCL exercise, on NVIDIA's library or on the simulator.

#include "comm/nccl/check.hpp"
#include "comm/nccl/early_ranks.hpp"
#include "comm/nccl/nvidia/processes.hpp"
#include "exercises/exercise.hpp"
#include "measure/traffic.hpp"
#include "measure/worker_state.hpp"
#include "sim/hardware.hpp"
#include "sim/nccl/ranks.hpp"

namespace gpuvet::exercises {
namespace {

class NcclOnNode final : public NodeRunner {
 public:
  NcclOnNode(measure::WorkerState& worker, const Simulation& simulation,
             process::SpareHelpers& spare)
      : worker_(worker),
        simulated_(simulation),
        spare_(spare),
        ranks_(simulation ? sim::nccl_ranks(*simulation, worker.platform)
                          : nccl::real_ranks(spare)) {}

  void launch_early(const Step& step) override {
    // Simulated ranks are not processes, and exist only within a job.
    if (simulated_) return;
    const int count = nccl::ranks_on(step.gpus, worker_.request);
    // Launching none still finds the library, which takes a while.
    if (!ranks_.launch(0) || spare_.reserve(static_cast<std::size_t>(count))) return;
    ranks_.launch(count);
  }

  void wait_until_idle(const Step& /*step*/, Clock::time_point deadline) override {
    const Seconds timeout = allowance({.task = Task::nccl}, worker_.machine, worker_.step_timeout);
    ranks_.wait(timeout * nccl::start_turns, deadline);
  }

  Observations run(const Step& step, std::optional<Seconds> time_left) override {
    nccl::Settings settings{worker_.fresh_seed(),
                            allowance(step, worker_.machine, worker_.step_timeout)};
    // Some time must remain for the steps that close the run.
    if (time_left) settings.deadline = after(*time_left * 0.7);
    settings.probe = [&] {
      return [&, meter = measure::TrafficMeter(worker_, step.gpus)](Bytes payload) {
        const bool fits = worker_.machine.unscaled(payload) <= measure::TrafficMeter::most_payload;
        return fits ? meter.per_byte_of(payload) : std::vector<Traffic>{};
      };
    };
    return nccl::check(std::bind_front(&nccl::EarlyRanks::take, &ranks_), worker_.machine,
                       worker_.request, step.gpus, settings);
  }

 private:
  measure::WorkerState& worker_;
  bool simulated_;
  process::SpareHelpers& spare_;
  nccl::EarlyRanks ranks_;
};

nccl::Job nccl_job(const ClusterJob& across) {
  nccl::Job job{.mode = {.reach = nccl::Reach::cluster, .without_mnnvl = across.network_only},
                .timeout = across.timeout,
                .patience = across.patient ? 2.0 : 1.0};
  if (across.same_node())
    job.mode.reach = across.shares_a_gpu() ? nccl::Reach::one_gpu : nccl::Reach::node;
  for (std::size_t place = 0; place < across.gpus.size(); ++place)
    job.members.push_back({across.gpus[place], across.uuids[place], across.hosts[place]});
  return job;
}

Observations lead_nccl(const ClusterJob& across, const std::function<Helpers()>& start_all) {
  // Over TCP, the size that fills an RDMA network would take many seconds.
  Bytes size = across.gpus.size() > 2 ? gib(1) : mib(256);
  if (!across.rdma || across.same_node()) size = mib(16);
  return nccl::exercise(nccl_job(across),
                        {.collectives = {Metric::allreduce},
                         .sizes = {size / across.scale},
                         .latency = true,
                         .scale = across.scale,
                         .seed = across.seed + 1,
                         .deadline = across.deadline},
                        start_all);
}

}  // namespace

std::unique_ptr<NodeRunner> nccl_on_node(measure::WorkerState& worker, const Simulation& simulation,
                                         process::SpareHelpers& spare) {
  return std::make_unique<NcclOnNode>(worker, simulation, spare);
}

ClusterRunner nccl_across_nodes(const Simulation& simulation, bool /*all_on_one_node*/) {
  if (!simulation) {
    const auto start_real = [start =
                                 nccl::real_ranks(nccl::find_library())](const ClusterJob& job) {
      return start(nccl_job(job), job.own_places);
    };
    return {start_real, lead_nccl};
  }
  if (sim::build_hardware(*simulation).plan.host.network_gbps == Rate{})
    throw process::Unavailable("NCCL has no network: the simulated machine has none");
  const auto start_simulated = [start = sim::network_ranks(*simulation)](const ClusterJob& job) {
    return start(nccl_job(job), job.own_places.size(), job.simulated_link);
  };
  return {start_simulated, lead_nccl};
}

std::optional<int> serve_as_nccl_rank(std::span<const std::string> arguments,
                                      const PlatformHook& hook) {
  if (arguments.empty() || arguments.front() != nccl::rank_argument) return std::nullopt;
  return nccl::serve_as_rank(arguments.subspan(1), hook);
}

}  // namespace gpuvet::exercises
