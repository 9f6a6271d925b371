#include "run/worker.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "checks/kernels.hpp"
#include "checks/table.hpp"
#include "discover/activity.hpp"
#include "discover/discover.hpp"
#include "discover/listener.hpp"
#include "measure/step_context.hpp"
#include "model/embedded.hpp"
#include "process/channel.hpp"
#include "run/messages.hpp"
#include "run/nccl_step.hpp"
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
    if (order.request) request_ = *order.request;
    if (order.request && !watching()) {
      state_.emplace(
          platform_, monitor(), machine_, request_,
          measure::WorkerState::Settings{setup_.seed, Seconds{setup_.step_timeout}, kernel_names});
    }
    if (order.sampling) sample(*order.sampling);
    if (state_) run(*state_, order.round, order.time_left);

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
    if (!monitor_) monitor_.emplace(platform_, has(setup_.asked.checks, Check::health));
    return *monitor_;
  }

  discover::Listener& listener() {
    if (!listener_) listener_.emplace(platform_, monitor(), setup_.asked);
    return *listener_;
  }

  bool watching() const { return setup_.asked.command == Command::watch; }

  void start_driver() {
    if (started_) return;
    tell({.stage = "starting the driver"});
    // Each takes a tenth of a second or more. Whoever needs CUDA asks it again, and checks the
    // answer.
    const std::array<std::function<void()>, 2> starts{[&] {
                                                        if (!watching())
                                                          static_cast<void>(platform_.cuda.init(0));
                                                      },
                                                      [&] { listener(); }};
    platform_.host->run_together(starts);
    started_ = true;
    tell({});
  }

  void find_machine() {
    auto [machine, failures] = discover::discover(
        platform_, monitor(), [&](const std::string& stage) { tell({.stage = stage}); },
        watching() ? discover::Source::nvml : discover::Source::cuda);
    machine.kernel_build = kernel_build();
    machine_ = std::move(machine);
    Observations seen = listener().first_look(machine_);
    seen.failures = failures;
    tell({.machine = machine_, .seen = seen});
  }

  void sample(const Sampling& sampling) {
    if (sampling.simulated_wait > Seconds{})
      platform_.host->wait_until([] { return false; }, machine_.scaled(sampling.simulated_wait));
    Observations seen = sampling.counters ? listener().look_again(machine_) : Observations{};
    for (const int index : request_.devices) {
      const Gpu& gpu = machine_.gpu(index);
      GpuState& state = seen.states.emplace_back(monitor().state(gpu, Moment::watch));
      if (const auto* known = monitor().find(gpu))
        state.activity = meters_.try_emplace(index, known->device).first->second.read();
      if (sampling.counters) seen.states.push_back(monitor().state(gpu, Moment::after));
    }
    tell({.seen = std::move(seen)});
  }

  void run_lane(measure::WorkerState& worker, const Lane& lane, std::size_t number) {
    measure::StepContext context(worker);
    for (const Step& step : lane) {
      if (worker.abandoned()) return;
      const Check check = check_of(step, request_);
      Observations seen =
          row_of(check).listens
              ? listener().look_again(machine_)
              : context.run(step, checks::runners.at(static_cast<std::size_t>(check)).run);
      if (&step == &lane.back() && seen.failures.empty()) {
        if (const auto failure = context.finish()) seen.failures.push_back(*failure);
      }
      const bool failed = !seen.failures.empty();
      tell({.seen = std::move(seen), .lane = number});
      if (failed) return;
    }
  }

  void run(measure::WorkerState& worker, const Round& round, std::optional<Seconds> time_left) {
    if (!round.empty() && uses_helpers(round[0].at(0))) {
      const Step& step = round[0][0];
      return tell({.seen = step.task == Task::pes
                               ? run_pe_step(worker, step, setup_.simulation)
                               : run_nccl_step(worker, step, setup_.simulation, time_left),
                   .lane = 0});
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
  std::optional<discover::Listener> listener_;
  std::map<int, discover::ActivityMeter> meters_;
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
