#pragma once

#include "comm/nccl/nvidia/api.hpp"
#include "comm/nccl/rank/library.hpp"

namespace gpuvet::nccl {

/// NVIDIA's library, in a process of its own: it sets variables and never cleans up, since the
/// process is killed sooner than a communicator is destroyed. Its log is the standard output, which
/// must be a file.
class LoadedLibrary final : public Library {
 public:
  LoadedLibrary(std::string path, driver::Host& host) : path_(std::move(path)), host_(host) {}

  NcclSetup load() override;
  CuMemHost try_cumem_host(measure::GpuContext& device) override;
  void configure(int rank, const NcclSettings& own) override;
  std::string unique_id() override;
  void init(measure::GpuContext& device, const std::string& id, int ranks) override;
  void launch(const Collective& collective) override;
  Seconds finish() override;
  std::string take_log() override;

 private:
  void enqueue(const Collective& collective) const;
  void all_to_all(const Collective& collective) const;

  std::string path_;
  driver::Host& host_;
  api::Table nccl_;
  api::Comm comm_ = nullptr;
  measure::GpuContext* device_ = nullptr;
  int rank_ = 0;
  int ranks_ = 0;
  std::size_t logged_ = 0;  ///< how much of the log has been taken
};

}  // namespace gpuvet::nccl
