#include "process/helper.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "model/json.hpp"
#include "model/json/fields.hpp"
#include "model/values/text.hpp"

namespace gpuvet::process {
namespace {

struct FailureReply {
  std::optional<Failure> failure;
};
GPUVET_JSON_FIELDS(FailureReply, failure)

/// It has no reply. On its line it follows `reassign_mark`, with which no JSON starts.
struct Reassignment {
  std::vector<std::string> arguments;
};
GPUVET_JSON_FIELDS(Reassignment, arguments)
constexpr std::string_view reassign_mark = "reassign ";

/// CUDA keeps what a process shares with others in /dev/shm/cuda.shm.USER.PID.N, and a helper is
/// killed before it can remove that. An older file is of a namesake in another container.
void remove_cuda_files(pid_t pid, std::filesystem::file_time_type started) {
  const std::string own = fmt::format("{:x}", pid);
  for (const auto& entry : std::filesystem::directory_iterator("/dev/shm")) {
    const std::string name = entry.path().filename();
    const std::vector<std::string_view> parts = split(name, '.');
    // A file's time comes from a coarser clock.
    if (name.starts_with("cuda.shm.") && parts.size() == 5 && parts[3] == own &&
        entry.last_write_time() > started - std::chrono::milliseconds(20))
      std::filesystem::remove(entry);
  }
}

class HelperProcess final : public Helper {
 public:
  HelperProcess(Launch launch, ErrorExtractor error_lines_in, HelperCleanup cleanup,
                std::pair<Descriptor, Descriptor> ends)
      : error_lines_in_(error_lines_in),
        cleanup_(cleanup),
        channel_(std::move(ends.first)),
        output_(anonymous_file()) {
    launch.input = ends.second.get();
    launch.output = launch.errors = output_.get();
    child_.emplace(launch);
  }

  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;
  ~HelperProcess() override {
    const pid_t pid = child_ ? child_->pid() : 0;
    child_.reset();
    try {
      if (cleanup_ != nullptr) cleanup_(open_files_ + contents_from(output_.get(), 0));
      remove_cuda_files(pid, started_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): there is nobody left to tell
    }
  }

  void send(const std::string& request) override { channel_.send(request); }

  std::optional<std::string> poll() override {
    if (dead_) return std::nullopt;
    const bool alive = channel_.pump();
    if (std::optional<std::string> reply = channel_.take()) {
      std::optional<Failure> failure = failure_in(*reply);
      if (!failure) return reply;
      add_error_output(*failure);
      return failure_reply(*failure);
    }
    if (alive) return std::nullopt;
    dead_ = true;
    return failure_reply(death(child_->wait(Seconds{3})));
  }

  std::optional<pollfd> socket_to_poll() const override { return channel_.socket_to_poll(); }

  std::optional<Failure> signalled(Seconds timeout) const override {
    const std::optional<Exit> exit = child_->wait(timeout);
    return exit && exit->signal != 0 ? std::optional(death(exit)) : std::nullopt;
  }

  bool frozen() const override { return child_->frozen(); }

  void add_error_output(Failure& failure) const override {
    const std::string errors = error_lines_in_(contents_of(output_, kib(64).count));
    if (!errors.empty()) failure.message += (failure.message.empty() ? "" : ": ") + errors;
  }

  void reassign(const std::vector<std::string>& arguments, ErrorExtractor errors,
                HelperCleanup cleanup) override {
    error_lines_in_ = errors;
    cleanup_ = cleanup;
    send(std::string(reassign_mark) + json::line_of(Reassignment{arguments}));
  }

  void kill() override {
    if (cleanup_ != nullptr) open_files_ += child_->open_files();
    child_->kill();
  }
  bool end(Seconds timeout) override { return child_->end(timeout).has_value(); }

 private:
  Failure death(std::optional<Exit> exit) const {
    Failure failure{.kind = FailureKind::crash, .code = exit ? exit->signal : 0};
    add_error_output(failure);
    if (failure.message.empty() && exit && exit->signal == 0)
      failure.message = fmt::format("exit status {}", exit->status);
    return failure;
  }

  ErrorExtractor error_lines_in_;
  HelperCleanup cleanup_;
  Channel channel_;
  Descriptor output_;
  std::optional<Child> child_;
  std::filesystem::file_time_type started_ = std::filesystem::file_time_type::clock::now();
  std::string open_files_;  ///< when it was killed
  bool dead_ = false;
};

}  // namespace

std::string failure_reply(const Failure& failure) { return json::line_of(FailureReply{failure}); }

std::optional<Failure> failure_in(std::string_view reply) {
  return json::parse<FailureReply>(reply).failure;
}

std::unique_ptr<Helper> start_helper(Launch launch, ErrorExtractor error_lines_in,
                                     HelperCleanup cleanup) {
  return std::make_unique<HelperProcess>(std::move(launch), error_lines_in, cleanup, socket_pair());
}

std::string reply_to(std::string_view request, const Service& service) {
  try {
    return service(request);
  } catch (const HelperError& error) {
    return failure_reply(error.failure);
  } catch (const Unavailable& reason) {
    return failure_reply({.kind = FailureKind::no_library, .message = reason.what()});
  } catch (const std::exception& error) {
    return failure_reply({.kind = FailureKind::internal, .message = what_happened(error)});
  }
}

void serve(Service service,
           const std::function<Service(std::span<const std::string>)>& service_for) {
  // A parent that died before this call sent one request at most, and then the socket closes.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  // Libraries run shells, which must neither read the socket nor keep it open.
  Channel channel(own_descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "fcntl"));
  dup2(anonymous_file().get(), STDIN_FILENO);
  while (const std::optional<std::string> request = channel.receive()) {
    if (request->starts_with(reassign_mark)) {
      const std::string_view order = std::string_view(*request).substr(reassign_mark.size());
      service = service_for(json::parse<Reassignment>(order).arguments);
    } else {
      channel.deliver(reply_to(*request, service));
    }
  }
}

}  // namespace gpuvet::process
