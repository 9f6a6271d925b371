#include "cli/commands/cluster.hpp"

#include <sched.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <fstream>
#include <future>

#include "cli/commands/live_command.hpp"
#include "cli/files.hpp"
#include "cli/output/bad_nodes.hpp"
#include "cli/program.hpp"
#include "cli/stop_signals.hpp"
#include "cli/values.hpp"
#include "cluster/rank.hpp"
#include "comm/nccl/settings.hpp"
#include "exercises/exercise.hpp"
#include "judge/verdict.hpp"

namespace gpuvet::cli {
namespace {

/// Long enough for a worker's own backstop to name a driver call that never returns.
constexpr Seconds usual_time_limit{150};

/// Ends the process if a call that waits for every rank has not returned in time.
class Watchdog {
 public:
  Watchdog(
      Seconds timeout, const std::string& complaint, int status,
      const std::function<void()>& clean_up = [] {})
      : thread_([=, done = done_.get_future()] {
          if (done.wait_for(timeout) == std::future_status::ready) return;
          complain(complaint);
          clean_up();
          _exit(status);
        }) {}
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog() {
    done_.set_value();
    thread_.join();
  }

 private:
  std::promise<void> done_;
  std::thread thread_;
};

/// Containers on one machine share the boot, and have names and GPUs of their own.
std::string node_identity() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return host_name() + "/" + boot;
}

/// A launcher binds a rank to one core or socket, and each GPU must be measured from its own. The
/// kernel keeps this within the job's control group.
void use_every_cpu() {
  cpu_set_t all;
  std::memset(&all, 0xFF, sizeof all);
  sched_setaffinity(0, sizeof all, &all);
}

class ClusterProgram {
 public:
  explicit ClusterProgram(CLI::App& program) : live_(add_check_options(program)) {
    setup_.grace = Seconds{15};
    program.add_flag(
        "--across", setup_.across,
        "Also run RDMA, NCCL and NVSHMEM between the nodes, or through a lone node's adapters");
    add_text_option(program, "--grace", "TIME",
                    "How long after --time-limit a silent rank is lost (15s)",
                    [this](const std::string& text) { setup_.grace = parse_duration(text); });
    add_bad_nodes_option(program, live_->output());
  }

  /// `error` is what was wrong with the options, which every rank must hear of.
  int run(const std::function<std::unique_ptr<cluster::Transport>()>& join, std::string error,
          const std::vector<std::string>& arguments) {
    const Convention convention = convention_among(arguments);
    const Request& request = live_->request();
    auto& limit = live_->job().time_limit;
    limit = limit.value_or(usual_time_limit +
                           (request.level == Level::deep ? request.duration * 2 : Seconds{}));
    setup_.time_limit = *limit;
    std::unique_ptr<cluster::Transport> transport;
    {
      const Watchdog watchdog(
          std::max(setup_.time_limit + setup_.grace, Seconds{60}),
          "not every rank has started, and MPI cannot say which; "
          "`srun gpuvet check --report-dir` and `gpuvet compare --expect-nodes` can",
          status_of(Verdict::incomplete, false, convention),
          [&] { remove_stale_bad_nodes(arguments); });
      transport = join();
      exchange_handshakes(*transport, std::move(error));
    }
    cluster::RankExit ending{transport->rank() == 0 ? usage_status(convention) : 0};
    if (all_are_ready(transport->rank())) {
      ending = take_part(*transport);
    } else if (transport->rank() == 0) {
      remove_stale_bad_nodes(arguments);
    }
    if (!ending.whole) {
      std::this_thread::sleep_for(
          std::chrono::seconds(1));  // for the launcher to pass the output on
      transport->abort(ending.status);
    }
    const Watchdog watchdog(setup_.grace + Seconds{30}, "a rank did not finish", ending.status);
    transport->close();
    return ending.status;
  }

 private:
  void exchange_handshakes(cluster::Transport& transport, std::string error) {
    Launcher launcher = find_launcher();
    launcher.rank = transport.rank();
    launcher.ranks = transport.size();
    try {
      if (error.empty())
        live_->prepare(launcher, setup_.across ? RunScope::across : RunScope::cluster);
      // The other nodes need not have those folders.
      if (error.empty() && transport.rank() == 0) check_outputs(live_->output());
    } catch (const UsageError& wrong) {
      error = wrong.what();
    }
    const std::string identity =
        live_->job().simulation ? std::to_string(transport.rank()) : node_identity();
    cluster::Handshake own{live_->node_name().substr(0, 64), identity, error};
    while (cluster::encode(own).size() >= cluster::Transport::longest_greeting &&
           !own.error.empty())
      own.error.pop_back();
    for (const std::string& each : transport.greet_all(cluster::encode(own)))
      cluster::decode(each, setup_.ranks.emplace_back());
    cluster::make_host_names_unique(setup_.ranks);
  }

  bool all_are_ready(int own_rank) const {
    const auto& ranks = setup_.ranks;
    const auto wrong = [](const cluster::Handshake& each) { return !each.error.empty(); };
    const auto first = std::find_if(ranks.begin(), ranks.end(), wrong);
    if (first == ranks.end()) return true;
    const bool everywhere = first == ranks.begin();
    if (own_rank == 0) {
      complain(everywhere ? first->error
                          : fmt::format("rank {} on {}: {}", first - ranks.begin(), first->host,
                                        first->error));
    }
    return false;
  }

  bool on_one_node() const {
    return std::ranges::count(setup_.ranks, setup_.ranks[0].identity,
                              &cluster::Handshake::identity) == std::ssize(setup_.ranks);
  }

  void prepare_across() {
    cluster::AcrossSettings& settings = setup_.across_settings;
    settings.seed = live_->job().seed;
    settings.timeout = live_->job().step_timeout;
    for (const exercises::Exercise& exercise : exercises::table) {
      try {
        settings.runners.emplace(exercise.check,
                                 exercise.across_nodes(live_->job().simulation, on_one_node()));
      } catch (const process::Unavailable& reason) {
        setup_.obstacles.push_back({exercise.check, reason.what()});
      }
    }
    const NcclSettings nccl =
        nccl::user_settings(process::current_environment(), *driver::real_host());
    if (const auto given = nccl.find("NCCL_IB_HCA"); given != nccl.end())
      setup_.hca_list = given->second;
    live_->request().across = on_one_node();
  }

  /// An option can suit some nodes and not others, such as the index of a GPU that one has lost.
  /// That node is then only looked at, which is enough to show how it differs.
  Report measure_node() {
    try {
      return live_->measure();
    } catch (const UsageError& error) {
      live_->job().devices.clear();
      live_->request() = {.checks = {Check::driver}};
      Report report = live_->measure();
      report.request.devices.clear();
      judge::leave_incomplete(report, error.what());
      return report;
    }
  }

  Report check_node(const std::string& host) {
    live_->rename_node(host);
    Report report = measure_node();
    if (!live_->save_own(report))
      judge::leave_incomplete(report, "its report could not be saved in --report-dir");
    release_stop_signals();
    return report;
  }

  cluster::RankExit take_part(cluster::Transport& transport) {
    const Stamp stamp;
    const std::string host = setup_.ranks.at(static_cast<std::size_t>(transport.rank())).host;
    setup_.request = live_->request();
    setup_.check = [&] { return check_node(host); };
    setup_.deliver = [&](fleet::FleetEvidence evidence) {
      Report report = fleet::assess(std::move(evidence), live_->output().strict);
      stamp.apply(report);
      return deliver(std::move(report), live_->output());
    };
    use_every_cpu();
    if (setup_.across) prepare_across();
    return cluster::take_part(transport, setup_);
  }

  std::shared_ptr<LiveCommand> live_;
  cluster::RankSetup setup_;
};

}  // namespace

int run_cluster_program(std::vector<std::string> arguments,
                        const std::function<std::unique_ptr<cluster::Transport>()>& join) {
  return run_guarded(arguments, {}, [&] {
    CLI::App program("Checks every node of an MPI job at once, and says which to take out.",
                     "gpuvet-mpi");
    describe_program(program);
    ClusterProgram cluster(program);
    if (!arguments.empty() && arguments.front() == "check") arguments.erase(arguments.begin());
    std::string error;
    try {
      if (!parse(program, arguments)) return 0;
    } catch (const UsageError& wrong) {
      error = wrong.what();
    }
    return cluster.run(join, error, arguments);
  });
}

}  // namespace gpuvet::cli
