#pragma once

// Reads what NCCL chose from the lines that it prints with NCCL_DEBUG=INFO.

#include "model/nccl.hpp"

namespace gpuvet::logs {

/// The lines of one node's ranks.
class NcclLog {
 public:
  NcclLog() = default;
  /// Adds to what is known already.
  explicit NcclLog(NcclSetup known) : setup_(std::move(known)) {}

  /// With or without what stands before "NCCL INFO". Returns whether the line told it anything.
  bool read(std::string_view line);

  const NcclSetup& setup() const { return setup_; }
  /// Of the last collective, in lower case. Only rank 0 says, and only with the subsystem TUNING.
  const std::string& algorithm() const { return algorithm_; }

 private:
  bool read_route(std::string_view text);
  bool read_adapters(std::string_view text);
  bool read_merged_adapter(std::string_view text);
  void name_adapter(std::optional<int> number, std::string_view ports);
  bool read_algorithm(std::string_view text);
  bool read_nvls(std::string_view text);
  bool read_fact(std::string_view text);

  NcclSetup setup_;
  std::string algorithm_;
};

/// Whether a message is about setting NVLS up.
bool speaks_of_nvls(std::string_view message);

}  // namespace gpuvet::logs
