#include "run/worker.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "checks/kernels.hpp"
#include "checks/table.hpp"
#include "discover/discover.hpp"
#include "measure/step_context.hpp"
#include "model/embedded.hpp"
#include "process/channel.hpp"
#include "run/messages.hpp"
#include "run/pe_step.hpp"

namespace gpuvet::run {
namespace {

#define GPUVET_NAME(Args) kernels::Args::kernel,
constexpr std::array kernel_names{GPUVET_KERNELS(GPUVET_NAME)};
#undef GPUVET_NAME

class Worker {
 public:
  Worker(const process::Channel& channel, const Setup& setup, const PlatformHook& hook)
      : channel_(channel),
        setup_(setup),
        platform_(setup.simulation ? sim::simulated_platform(*setup.simulation)
                                   : driver::real_platform()) {
    if (hook) hook(platform_);
  }

  void obey(WorkerOrder order) {
    start_driver();
    if (order.discover) find_machine();
    if (order.machine) machine_ = std::move(*order.machine);
    if (order.request) {
      request_ = std::move(*order.request);
      state_.emplace(
          platform_, monitor(), machine_, request_,
          measure::WorkerState::Settings{setup_.seed, Seconds{setup_.step_timeout}, kernel_names});
    }
    if (state_) run(*state_, order.round);
    const bool spent = state_ && state_->abandoned();
    tell({.done = true, .spent = spent});
    // An orderly exit would wait for the GPU.
    if (spent) _exit(0);
  }

  void clean_up() {
    state_.reset();
    Observations seen;
    if (const auto leaks = platform_.host->leaks(); !leaks.empty()) {
      seen.failures.push_back({.kind = FailureKind::internal,
                               .step = "cleaning up",
                               .message = fmt::format("leaked {}", fmt::join(leaks, ", "))});
    }
    tell({.seen = seen, .done = true});
  }

 private:
  void tell(WorkerEvent event) {
    event.memento = platform_.host->memento();
    event.started = started_;
    const std::string line = encode(event);
    const std::lock_guard lock(telling_);
    if (!channel_.deliver(line)) _exit(1);  // nobody is listening any more
  }

  const discover::Monitor& monitor() {
    if (!monitor_) monitor_.emplace(platform_);
    return *monitor_;
  }

  void start_driver() {
    if (started_) return;
    tell({.stage = "starting the driver"});
    // Each takes a tenth of a second or more. Whoever needs CUDA asks it again, and checks the
    // answer.
    const std::array<std::function<void()>, 2> starts{
        [&] { static_cast<void>(platform_.cuda.init(0)); }, [&] { monitor(); }};
    platform_.host->run_together(starts);
    started_ = true;
    tell({});
  }

  void find_machine() {
    auto [machine, failures] = discover::discover(
        platform_, monitor(), [&](const std::string& stage) { tell({.stage = stage}); });
    machine.kernel_build = kernel_build();
    machine_ = std::move(machine);
    tell({.machine = machine_, .seen = Observations{.failures = failures}});
  }

  void run_lane(measure::WorkerState& worker, const Lane& lane, std::size_t number) {
    measure::StepContext context(worker);
    for (const Step& step : lane) {
      if (worker.abandoned()) return;
      const auto check = static_cast<std::size_t>(check_of(step, request_));
      Observations seen = context.run(step, checks::runners.at(check).run);
      if (&step == &lane.back() && seen.failures.empty()) {
        if (const auto failure = context.finish()) seen.failures.push_back(*failure);
      }
      const bool failed = !seen.failures.empty();
      tell({.seen = std::move(seen), .lane = number});
      if (failed) return;
    }
  }

  void run(measure::WorkerState& worker, const Round& round) {
    if (!round.empty() && round[0].at(0).task == Task::pes) {
      return tell({.seen = run_pe_step(worker, round[0][0], setup_.simulation), .lane = 0});
    }
    std::vector<std::function<void()>> jobs;
    for (std::size_t lane = 0; lane < round.size(); ++lane) {
      jobs.emplace_back([&, lane] { run_lane(worker, round[lane], lane); });
    }
    platform_.host->run_together(jobs);
  }

  const process::Channel& channel_;
  Setup setup_;
  driver::Platform platform_;
  std::optional<discover::Monitor> monitor_;
  Machine machine_;
  Request request_;
  std::optional<measure::WorkerState> state_;
  bool started_ = false;
  std::mutex telling_;
};

void serve_only_the_supervisor() {
  // If the supervisor died before this, the socket is closed, and that ends the worker too.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, "gpuvet-worker");
  // Slurm and systemd signal every process. The supervisor decides, and still writes a report.
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGTTOU}) std::signal(number, SIG_IGN);
}

}  // namespace

int work(const PlatformHook& hook) {
  serve_only_the_supervisor();
  // An abort would look like a crash in the driver.
  std::set_terminate([] { _exit(own_mistake_status); });
  process::Channel channel{process::Descriptor(STDIN_FILENO)};
  std::optional<Worker> worker;
  while (const std::optional<std::string> line = channel.receive()) {
    WorkerOrder order = decode_order(*line);
    if (order.setup) worker.emplace(channel, *order.setup, hook);
    if (worker) worker->obey(std::move(order));
  }
  if (worker) worker->clean_up();
  return 0;
}

}  // namespace gpuvet::run
