#pragma once

// A helper is one rank of a job on a library that can crash, hang or end its process, such as
// NVSHMEM or NCCL. It answers each request with one reply, and both are lines of JSON.

#include <functional>
#include <memory>
#include <span>

#include "model/observations.hpp"
#include "process/channel.hpp"
#include "process/child.hpp"

namespace gpuvet::process {

/// A helper crashed, hung or met an error. `failure.pes` holds ranks within its group.
class HelperError : public std::runtime_error {
 public:
  explicit HelperError(Failure what) : std::runtime_error(what.message), failure(std::move(what)) {}
  Failure failure;
};

/// The helpers cannot run here, through no fault of the machine. The message is the reason.
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The reply that says that a request failed, and the reverse.
std::string failure_reply(const Failure& failure);
std::optional<Failure> failure_in(std::string_view reply);

/// Picks the lines about an error out of a helper's output.
using ErrorExtractor = std::string (*)(std::string_view output);

/// Removes what a helper left behind, once it has ended. It is given a line with the path of each
/// file that was open when the helper was killed, and then the helper's output.
using HelperCleanup = void (*)(std::string_view output);

/// Lets an exercise drive a rank without knowing whether it is a local process, a process on
/// another node, or simulated. `send` and `poll` never block, so a rank that hangs cannot hang its
/// caller. Most code uses it through a HelperGroup.
///
///   const auto helper = start_helper(launch, error_lines_in);
///   helper->send(request);
///   poll_until([&] { return (reply = helper->poll()).has_value(); }, deadline);
class Helper {
 public:
  Helper() = default;
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  virtual ~Helper() = default;

  virtual void send(const std::string& request) = 0;
  /// The reply, once it has come. A helper that has died replies with a failure.
  virtual std::optional<std::string> poll() = 0;

  /// A simulated helper replies within `poll` or never, so waiting for it is pointless.
  virtual bool replies_at_once() const { return false; }

  // Only a local process overrides these.

  /// What to wait on before `poll`.
  virtual std::optional<pollfd> socket_to_poll() const { return std::nullopt; }
  /// The crash, if a signal kills it within `timeout`.
  virtual std::optional<Failure> signalled(Seconds /*timeout*/) const { return std::nullopt; }
  virtual bool frozen() const { return false; }
  /// Adds what it printed about an error.
  virtual void add_error_output(Failure& /*failure*/) const {}
  /// Makes it serve another exercise, as if it had been started with these arguments.
  virtual void reassign(const std::vector<std::string>& /*arguments*/, ErrorExtractor /*errors*/,
                        HelperCleanup /*cleanup*/) {}
  virtual void kill() {}
  /// Kills it, and waits. False when it is still in the kernel after `timeout`, and is left.
  virtual bool end(Seconds /*timeout*/) { return true; }
};

using Helpers = std::vector<std::unique_ptr<Helper>>;

inline Helpers single_helper(std::unique_ptr<Helper> helper) {
  Helpers helpers;
  helpers.push_back(std::move(helper));
  return helpers;
}

/// Starts a process, whose standard input is the socket for its requests. It stays in this one's
/// group, where the supervisor's last signal reaches it, and dies with the calling thread.
std::unique_ptr<Helper> start_helper(Launch launch, ErrorExtractor error_lines_in,
                                     HelperCleanup cleanup = nullptr);

using Service = std::function<std::string(std::string_view request)>;

/// The service's reply, or the failure that it threw. That of Unavailable has the kind
/// `no_library`.
std::string reply_to(std::string_view request, const Service& service);

/// The life of such a process, until its parent closes the socket. If it is reassigned,
/// `service_for` gives its next service.
void serve(Service service,
           const std::function<Service(std::span<const std::string> arguments)>& service_for = {});

}  // namespace gpuvet::process
