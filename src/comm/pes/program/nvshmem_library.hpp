#pragma once

#include "comm/pes/pe/library.hpp"
#include "comm/pes/program/device_calls.hpp"

namespace gpuvet::pes {

/// "built for NVSHMEM 3.4.5, running with 3.4.5".
std::string nvshmem_versions();

/// NVIDIA's library. There can be one in a process.
class NvshmemLibrary final : public Library {
 public:
  NvshmemLibrary(Identity place, Seconds longest_watch)
      : place_(place), longest_watch_(longest_watch) {}

  /// Sets the size of the heap, unless the user has. PE 0 returns the unique ID.
  std::string prepare(Bytes heap) const;
  void take_id(std::string id) { id_ = std::move(id); }

  Identity init(driver::Context& context, cu::Stream stream) override;
  cu::Address allocate(Bytes size) override;
  void release() override;
  void finalize() override;
  void transfer(const Call& call) override;
  void quiet(Origin origin) override;
  void barrier(Origin origin) override;
  void watch(const Call& call) override;
  void echo(const Call& call) override;
  int end_watch() override;

 private:
  void from_kernel(const device::Transfer& each, const Call& call);
  device::Patience patience() const;

  Identity place_;
  Seconds longest_watch_;
  std::string id_;
  cu::Stream stream_ = nullptr;
  driver::Owned<cu::Stream> watch_stream_;
  driver::Owned<cu::Address> given_up_;
  char* memory_ = nullptr;
};

}  // namespace gpuvet::pes
