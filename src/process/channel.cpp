#include "process/channel.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace gpuvet::process {

void Channel::send(const std::string& line) {
  outgoing_ += line;
  send_some();
}

void Channel::send_some() {
  if (outgoing_.empty()) return;
  const ssize_t sent =
      ::send(socket_.get(), outgoing_.data(), outgoing_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  // An error is left for the reading side to find, as a closed or silent socket.
  if (sent > 0) outgoing_.erase(0, static_cast<std::size_t>(sent));
}

pollfd Channel::socket_to_poll() const {
  return {socket_.get(), static_cast<short>(outgoing_.empty() ? POLLIN : POLLIN | POLLOUT), 0};
}

bool Channel::pump() {
  send_some();
  std::array<char, 1U << 16U> buffer;  // NOLINT(*-member-init): recv fills what is used
  const ssize_t got = recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (got > 0) incoming_.append(buffer.data(), static_cast<std::size_t>(got));
  return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
}

std::optional<std::string> Channel::take() {
  const std::size_t end = incoming_.find('\n', std::exchange(searched_, incoming_.size()));
  if (end == std::string::npos) return std::nullopt;
  std::string line = incoming_.substr(0, end + 1);
  incoming_.erase(0, end + 1);
  searched_ = 0;
  return line;
}

void Channel::end_sending() const { shutdown(socket_.get(), SHUT_WR); }

std::optional<std::string> Channel::receive() {
  for (;;) {
    if (std::optional<std::string> line = take()) return line;
    pollfd socket = socket_to_poll();
    poll(&socket, 1, -1);
    if (!pump()) return std::nullopt;
  }
}

bool Channel::deliver(const std::string& line) const {
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) rest.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

}  // namespace gpuvet::process
