#pragma once

#include <string>
#include <utility>

namespace gpuvet::process {

/// An open file, which is closed with it.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }

 private:
  int number_;
};

// These throw std::system_error.

/// Takes what `call` returned, which is -1 when it failed.
Descriptor own_descriptor(int number, const char* call);

/// A file with no name, which goes when the last process that holds it does. Unlike a pipe, it
/// needs no reader meanwhile, raises no SIGPIPE, and keeps nobody waiting for its end.
Descriptor anonymous_file();

/// Two connected sockets.
std::pair<Descriptor, Descriptor> socket_pair();

/// What a file holds, or only its last `most` bytes.
std::string contents_of(const Descriptor& file, std::size_t most = std::string::npos);

/// All of a file from that offset on.
std::string contents_from(int file, std::size_t start);

}  // namespace gpuvet::process
