#pragma once

#include <gmock/gmock.h>

#include <map>

#include "contract/lab.hpp"
#include "model/values/text.hpp"
#include "model/values/usage_error.hpp"

namespace gpuvet::lab {

/// A started simulated machine, with a seat on each GPU that is asked for.
class Trial {
 public:
  explicit Trial(const sim::Options& options) : platform(started(options)) {
    must(platform.nvml.init_with_flags(0));
  }

  Seat& operator[](int gpu) { return seats_.try_emplace(gpu, platform, gpu).first->second; }

  /// The answer to an NVML query, which must succeed.
  template <class Value, class Call, class... Args>
  Value ask(const Call& call, int gpu, Args... args) const {
    Value value{};
    must(call(nvml_handle(platform, gpu), args..., &value));
    return value;
  }

  std::string folder_of(int gpu) const {
    return "/sys/bus/pci/devices/" + lower_case(bus_id_of(platform, gpu));
  }
  std::string file(const std::string& path) const {
    return std::string(trim(platform.host->read(path).value_or("absent")));
  }

  /// The GB/s of whatever `work` queues on the seat's stream.
  static double gbps(const Seat& seat, Bytes size, const std::function<void()>& work) {
    cu::Event start = seat.mark();
    work();
    cu::Event end = seat.mark();
    seat.wait();
    float milliseconds = 0;
    must(seat.cuda().event_elapsed_time(&milliseconds, start, end));
    return (size / Seconds(milliseconds / 1e3)).gbps;
  }

  static constexpr int host = -1;

  /// Of a copy that `worker` makes between two GPUs or the host, of 1 GiB unless told otherwise.
  double copy_gbps(int worker, int from, int to, bool by_kernel = false, Bytes size = gib(1)) {
    const Seat& seat = (*this)[worker];
    const Bytes scaled = seat.scaled(size);
    const auto buffer = [&](int at) {
      return at == host ? seat.pinned(scaled) : (*this)[at].allocate(scaled);
    };
    const Buffer source = buffer(from);
    const Buffer target = buffer(to);
    return gbps(seat, scaled, [&] {
      if (!by_kernel) return seat.copy(target, source);
      must(seat.launch(kernels::CopyArgs{target.address, source.address, source.words()},
                       source.grid()));
    });
  }

  Trial& connect(int one, int other) {
    (*this)[one].enable((*this)[other]);
    (*this)[other].enable((*this)[one]);
    return *this;
  }

  driver::Platform platform;
  const nvml::Table& nvml = platform.nvml;

 private:
  std::map<int, Seat> seats_;
};

inline auto about(double value) { return testing::DoubleNear(value, value * 0.025); }

inline std::string refusal_of(const sim::Options& options) {
  try {
    sim::validate(options);
  } catch (const UsageError& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace gpuvet::lab
