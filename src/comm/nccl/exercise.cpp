#include "comm/nccl/exercise.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "comm/nccl/messages.hpp"
#include "comm/nccl/settings.hpp"
#include "comm/nccl/shared_memory.hpp"
#include "logs/matcher.hpp"
#include "measure/gpu_context.hpp"
#include "measure/samples.hpp"
#include "model/values/text.hpp"
#include "process/helper_group.hpp"

namespace gpuvet::nccl {
namespace {

/// Joins what each rank read in its own log into one setup for each node that loaded NCCL.
std::vector<NcclSetup> setups_by_node(const Job& job, const std::vector<NcclSetup>& of_ranks,
                                      bool started) {
  std::vector<NcclSetup> nodes;
  for (int rank = 0; rank < job.size(); ++rank) {
    const NcclSetup& own = of_ranks.at(static_cast<std::size_t>(rank));
    const Member& member = job.member(rank);
    if (own.version.empty()) continue;
    if (nodes.empty() || nodes.back().host != member.host) {
      NcclSetup& node = nodes.emplace_back(own);
      node.host = member.host;
      node.started = started;
      node.routes.clear();
    }
    NcclSetup& node = nodes.back();
    node.ranks.push_back(rank);
    node.gpus.push_back(member.gpu);
    if (node.nvls_error.empty()) node.nvls_error = own.nvls_error;
    for (NcclRoute route : own.routes) {
      std::ranges::sort(route.to);
      node.routes.push_back(std::move(route));
    }
  }
  return nodes;
}

/// A sample repeats a short collective until it lasts this long.
constexpr Seconds shortest_sample{0.004};
constexpr double most_iterations = 100;

class Exercise {
 public:
  Exercise(const Job& job, const Workload& workload)
      : job_(job), workload_(workload), setups_(job.members.size()), seed_(workload.seed) {}

  Observations run(const std::function<Ranks()>& start) {
    try {
      process::HelperGroup ranks(start(), workload_.deadline);
      ranks_ = &ranks;
      measure_all(join());
    } catch (const process::Unavailable& reason) {
      seen_.skipped.push_back({Check::nccl, reason.what()});
    } catch (const process::HelperError& error) {
      record(error.failure);
    }
    ranks_ = nullptr;
    seen_.nccl = setups_by_node(job_, setups_, started_);
    if (small_buffers_) seen_.nccl.front().shm_needed = shared_memory_for_job(job_.size());
    excuse_full_shared_memory();
    for (Measurement& figure : seen_.measurements) figure.nics = adapters_used(seen_.nccl.front());
    if (const auto faulty = std::ranges::find_if(setups_, meets_cumem_fault);
        faulty != setups_.end()) {
      seen_.notes.push_back(fmt::format(
          "cuMem host memory does not work here, as in Docker without --cap-add SYS_NICE, and NCCL "
          "{} can crash of that. So gpuvet set NCCL_CUMEM_HOST_ENABLE=0. Set it for your jobs too, "
          "or use NCCL 2.26.5 or later.",
          faulty->version));
    }
    return std::move(seen_);
  }

 private:
  std::vector<Reply> ask(const std::vector<std::string>& orders, double turns) {
    std::vector<Reply> replies;
    for (const std::string& line : ranks_->exchange(orders, job_.timeout * turns)) {
      Reply& reply = replies.emplace_back(decode_reply(line));
      if (reply.setup) setups_[replies.size() - 1] = std::move(*reply.setup);
    }
    return replies;
  }
  std::vector<Reply> ask_all(const Order& order, double turns = 1) {
    return ask(std::vector(job_.members.size(), encode(order)), turns);
  }

  /// Even small buffers may not fit, and a rank that sends over a network takes more there.
  void excuse_full_shared_memory() {
    if (seen_.failures.empty() || seen_.failures.front().ranks.empty()) return;
    const Failure& failure = seen_.failures.front();
    const auto error = logs::read_error(failure.message);
    const auto node =
        std::ranges::find(seen_.nccl, job_.member(failure.ranks.front()).host, &NcclSetup::host);
    if (!error || error->signature->id != "nccl-shm-too-small" || node == seen_.nccl.end()) return;
    node->shm_needed = shared_memory_for_job(static_cast<int>(node->ranks.size())) +
                       proxy_pool_size * node->ranks.size();
    node->routes.clear();
    seen_.failures.clear();
    seen_.skipped.push_back({Check::nccl, "/dev/shm has no room for NCCL"});
  }

  double turns_to_start() const { return start_turns * job_.patience; }

  /// An array has a whole number of cells for each rank.
  Bytes unit() const { return measure::cell_size * job_.members.size(); }
  Bytes fitted(Bytes size) const { return std::max(size.rounded_down(unit()), unit()); }

  /// Returns the largest array that all ranks have room for.
  Bytes join() {
    const Bytes largest = std::max(workload_.sizes.back(), unit());
    std::vector<std::string> orders;
    orders.reserve(job_.members.size());
    for (int rank = 0; rank < job_.size(); ++rank) {
      orders.push_back(encode(Order{.verb = Verb::open,
                                    .size = largest,
                                    .rank = rank,
                                    .ranks = job_.size(),
                                    .uuid = job_.member(rank).uuid,
                                    .mode = job_.mode,
                                    .timeout = job_.timeout}));
    }
    const std::vector<Reply> opened = ask(orders, turns_to_start());
    small_buffers_ = workload_.shm_short && std::ranges::any_of(setups_, buffers_in_shm);
    const bool broken = std::ranges::count(setups_, CuMemHost::broken, &NcclSetup::cumem_host) > 0;
    ask_all({.verb = Verb::join,
             .id = opened.front().id,
             .small_buffers = small_buffers_,
             .without_cumem_host = broken},
            turns_to_start());
    started_ = true;
    return std::ranges::min_element(opened, {}, &Reply::room)->room;
  }

  void measure_all(Bytes room) {
    std::set<Bytes> sizes;
    for (const Bytes size : workload_.sizes) sizes.insert(std::min(size, room));
    if (*sizes.rbegin() < workload_.sizes.back()) {
      seen_.notes.push_back(fmt::format("GPU memory was short, so NCCL's largest array was {}.",
                                        to_string(room * workload_.scale)));
    }
    for (int run = 0; run < workload_.repeat && seen_.defects.empty(); ++run) {
      for (const Metric metric : workload_.collectives) {
        // It connects every rank to every other, where a ring has only neighbours.
        if (metric == Metric::alltoall && small_buffers_) continue;
        for (const Bytes size : sizes) {
          if (!measure(metric, size, run, size == *sizes.rbegin())) break;
        }
      }
    }
    if (workload_.latency && seen_.defects.empty())
      measure(Metric::allreduce_latency, unit(), 0, false);
    if (!seen_.defects.empty()) return;
    seen_.proofs.push_back({Check::nccl, all_gpus(),
                            fmt::format("each of {} ranks checked every element", job_.size())});
  }

  /// The time of one iteration, as the ranks' mean. Empty when a result was wrong.
  std::optional<Seconds> time_once(Metric metric, Bytes size, int iterations, double turns) {
    constexpr std::uint32_t seeds_a_round = 1U << 16U;
    seed_ += seeds_a_round;
    ask_all({.verb = Verb::fill,
             .size = fitted(size),
             .metric = metric,
             .iterations = iterations,
             .seed = seed_});
    ask_all({.verb = Verb::launch}, turns);
    std::vector<Reply> replies = ask_all({.verb = Verb::finish}, turns);
    algorithm_ = metric == Metric::alltoall ? "" : replies.front().algorithm;
    Seconds sum{};
    bool right = true;
    for (Reply& reply : replies) {
      sum += reply.time;
      if (reply.wrong) record(std::move(*reply.wrong));
      right = right && !reply.wrong;
    }
    return right ? std::optional(sum / job_.size() / iterations) : std::nullopt;
  }

  /// Returns whether all results were right.
  bool measure(Metric metric, Bytes size, int run, bool largest) {
    step_ = row_of(metric).label;
    Measurement figure = blank(metric, size, run);
    // NCCL connects on first use, so the first run is not timed. It serves to read the links' byte
    // counters.
    const bool probed = workload_.probe && largest && metric == Metric::allreduce;
    const auto counted = probed ? workload_.probe() : nullptr;
    starting_ = true;
    if (!time_once(metric, size, 1, turns_to_start())) return false;
    starting_ = false;
    if (probed) figure.traffic = counted(fitted(size));

    const auto scale = static_cast<double>(workload_.scale);
    measure::Samples samples;
    std::optional<int> iterations;
    for (Seconds spent{}; !samples.enough(spent * scale);) {
      const std::optional<Seconds> time = time_once(metric, size, iterations.value_or(1), 1);
      if (!time) return false;
      if (!iterations) {
        iterations = std::clamp(std::ceil(shortest_sample / scale / *time), 1.0, most_iterations);
        if (iterations > 1) continue;
      }
      spent += *time * *iterations;
      samples.add(is_latency(metric)
                      ? time->count() * 1e6
                      : (fitted(size) / *time).gbps * bus_factor(metric, job_.size()));
    }
    samples.summarise(figure);
    figure.algorithm = algorithm_;
    seen_.measurements.push_back(std::move(figure));
    return true;
  }

  /// Each once, and across nodes only the first node's.
  std::vector<int> all_gpus() const {
    std::vector<int> gpus;
    for (const Member& member : job_.members) {
      if (member.host == job_.member(0).host && !has(gpus, member.gpu)) gpus.push_back(member.gpu);
    }
    return gpus;
  }

  Measurement blank(Metric metric, Bytes size, int run) const {
    std::set<std::string_view> hosts;
    for (const Member& member : job_.members) hosts.insert(member.host);
    Measurement figure{
        .metric = metric, .gpus = all_gpus(), .bytes = size, .verified = true, .run = run};
    figure.ranks = job_.size();
    if (hosts.size() > 1) figure.nodes = static_cast<int>(hosts.size());
    figure.by_network = setups_.front().by_network;
    if (figure.by_network) figure.variant = Variant::by_own_adapters;
    if (setups_.front().by_sockets) figure.variant = Variant::by_sockets;
    if (small_buffers_) figure.variant = Variant::small_buffers;
    return figure;
  }

  void record(Defect defect) {
    defect.check = Check::nccl;
    defect.step = step_;
    for (const int rank : defect.ranks) defect.gpus.push_back(job_.member(rank).gpu);
    seen_.defects.push_back(std::move(defect));
  }

  void record(Failure failure) {
    if (failure.kind == FailureKind::no_library)
      return seen_.skipped.push_back({Check::nccl, failure.message, {}, true});
    failure.check = Check::nccl;
    failure.step = step_;
    failure.at_start = starting_;
    failure.ranks = std::exchange(failure.pes, {});
    failure.hurried = failure.kind == FailureKind::hang && Clock::now() >= workload_.deadline;
    failure.gpus.clear();
    for (const int rank : failure.ranks) {
      if (!has(failure.gpus, job_.member(rank).gpu)) failure.gpus.push_back(job_.member(rank).gpu);
    }
    seen_.failures.push_back(std::move(failure));
  }

  const Job& job_;
  const Workload& workload_;
  process::HelperGroup* ranks_ = nullptr;
  std::vector<NcclSetup> setups_;  ///< by rank
  bool small_buffers_ = false;
  bool started_ = false;
  bool starting_ = true;  ///< also while a collective runs for the first time
  std::uint32_t seed_;
  std::string step_ = "starting NCCL";
  std::string algorithm_;
  Observations seen_;
};

}  // namespace

Observations exercise(const Job& job, const Workload& workload,
                      const std::function<Ranks()>& start) {
  return Exercise(job, workload).run(start);
}

}  // namespace gpuvet::nccl
