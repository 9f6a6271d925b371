// The RDMA exercise, on libibverbs or on the simulator.

#include "sim/rdma.hpp"

#include "comm/rdma/helper.hpp"
#include "comm/rdma/loopback.hpp"
#include "comm/rdma/pair.hpp"
#include "comm/rdma/verbs/verbs_port.hpp"
#include "driver/devices.hpp"
#include "exercises/exercise.hpp"
#include "measure/worker_state.hpp"

namespace gpuvet::exercises {
namespace {

/// It runs in the worker, because a helper would have to make a context on every GPU again, and
/// that takes seconds. The supervisor ends a worker whose call to an adapter never returns.
class RdmaOnNode final : public NodeRunner {
 public:
  RdmaOnNode(measure::WorkerState& worker, const Simulation& simulation)
      : worker_(worker), simulation_(simulation) {}

  Observations run(const Step& step, std::optional<Seconds> time_left) override {
    const Seconds allowed = allowance(step, worker_.machine, worker_.step_timeout);
    const auto find_gpu = [&](const RdmaPort& port) -> measure::GpuContext& {
      measure::GpuContext& gpu = worker_.device(port.gpu.value(), false);
      gpu.set_deadline(allowed);
      return gpu;
    };
    driver::Host& host = *worker_.platform.host;
    Failure failure;
    try {
      rdma::NodePorts ports(
          host, simulation_ ? sim::loopback_ports(*simulation_) : rdma::verbs_ports(host),
          find_gpu);
      // A port that has stopped is tried again on host memory, and the run must still end in time.
      const Seconds timeout =
          std::min(allowed / 2, std::max(time_left.value_or(allowed * 4) / 8, Seconds{1}));
      return rdma::check_loopback(ports, worker_.machine, step.gpus, worker_.fresh_seed() << 16U,
                                  timeout);
    } catch (const driver::CallError& error) {
      failure = driver::failure_from(worker_.platform.cuda, error);
    } catch (const measure::Hang& hang) {
      failure = {.kind = FailureKind::hang,
                 .gpus = {hang.gpu},
                 .call = "cuStreamQuery",
                 .message = hang.what()};
    }
    failure.check = Check::rdma;
    failure.step = describe(step);
    return {.failures = {failure}};
  }

 private:
  measure::WorkerState& worker_;
  const Simulation& simulation_;
};

Observations lead_rdma(const ClusterJob& job, const std::function<Helpers()>& start_all) {
  return rdma::exercise_pair({job.hosts, job.ports, job.seed, job.timeout, job.deadline},
                             start_all);
}

}  // namespace

std::unique_ptr<NodeRunner> rdma_on_node(measure::WorkerState& worker, const Simulation& simulation,
                                         process::SpareHelpers& /*spare*/) {
  return std::make_unique<RdmaOnNode>(worker, simulation);
}

ClusterRunner rdma_across_nodes(const Simulation& simulation, bool /*all_on_one_node*/) {
  if (simulation) {
    const auto start_simulated = [options = *simulation](const ClusterJob& job) {
      return process::single_helper(sim::rdma_helper(options, job.simulated_link));
    };
    return {start_simulated, lead_rdma};
  }
  const auto kept = std::make_shared<rdma::KeptHelper>();
  return {[kept](const ClusterJob&) { return process::single_helper(kept->borrow()); }, lead_rdma,
          [kept] { kept->stop(); }};
}

std::optional<int> serve_as_rdma_helper(std::span<const std::string> arguments,
                                        const PlatformHook& hook) {
  if (arguments.empty() || arguments.front() != rdma::helper_argument) return std::nullopt;
  driver::Platform platform = driver::real_platform();
  if (hook) hook(platform);
  rdma::serve_as_helper(std::move(platform));
  return 0;
}

}  // namespace gpuvet::exercises
