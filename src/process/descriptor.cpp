#include "process/descriptor.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <system_error>

namespace gpuvet::process {
namespace {

std::size_t size_of(int file) {
  struct stat facts {};
  return fstat(file, &facts) == 0 ? static_cast<std::size_t>(facts.st_size) : 0;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Descriptor own_descriptor(int number, const char* call) {
  if (number < 0) throw std::system_error(errno, std::generic_category(), call);
  return Descriptor(number);
}

Descriptor anonymous_file() {
  const Descriptor made = own_descriptor(memfd_create("gpuvet", MFD_CLOEXEC), "memfd_create");
  // If a standard descriptor was closed, `made` is one, and a child's own would overwrite it.
  return own_descriptor(fcntl(made.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "fcntl");
}

std::pair<Descriptor, Descriptor> socket_pair() {
  std::array<int, 2> ends{-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  return {own_descriptor(ends[0], "socketpair"), Descriptor(ends[1])};
}

std::string contents_from(int file, std::size_t start) {
  std::string text(std::max(size_of(file), start) - start, '\0');
  for (std::size_t done = 0; done < text.size();) {
    const ssize_t got =
        pread(file, &text[done], text.size() - done, static_cast<off_t>(start + done));
    if (got < 0 && errno != EINTR) throw std::system_error(errno, std::generic_category(), "pread");
    if (got == 0) text.resize(done);
    if (got > 0) done += static_cast<std::size_t>(got);
  }
  return text;
}

std::string contents_of(const Descriptor& file, std::size_t most) {
  return contents_from(file.get(), std::max(size_of(file.get()), most) - most);
}

}  // namespace gpuvet::process
