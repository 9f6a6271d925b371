#include "run/reservation.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>

namespace gpuvet::run {

bool Reservation::take(std::vector<std::string> names) {
  sockets_.clear();
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  for (const std::string& name : names) {
    const int held = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (held < 0) continue;
    sockets_.push_back(process::own_descriptor(held, "socket"));
    sockaddr_un address{.sun_family = AF_UNIX};
    const std::size_t length =
        ("gpuvet/" + name).copy(address.sun_path + 1, sizeof address.sun_path - 1);
    const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
    if (bind(held, reinterpret_cast<const sockaddr*>(&address), size) != 0 && errno == EADDRINUSE) {
      sockets_.clear();
      return false;
    }
  }
  return true;
}

}  // namespace gpuvet::run
