#pragma once

#include <poll.h>

#include <optional>

#include "process/descriptor.hpp"

namespace gpuvet::process {

/// One end of a socket that carries messages, each a line of JSON.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  // A parent's side, which never waits.

  /// `line` has its line break. What the socket has no room for goes during `pump`.
  void send(const std::string& line);
  /// What to poll for before `pump`.
  pollfd socket_to_poll() const;
  /// Sends and receives what it can. False once the other end has gone.
  bool pump();
  /// The next line, if all of it has been received.
  std::optional<std::string> take();
  void end_sending() const;

  // A child's side. Both wait, and fail once the other end has gone.

  std::optional<std::string> receive();
  bool deliver(const std::string& line) const;

 private:
  void send_some();

  Descriptor socket_;
  std::string outgoing_;
  std::string incoming_;
  std::size_t searched_ = 0;  ///< of `incoming_`, for a line break
};

}  // namespace gpuvet::process
