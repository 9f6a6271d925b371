#pragma once

// What nvbandwidth's tests mean, whether they came as text or as JSON.

#include "import/piece.hpp"
#include "import/text/matrix.hpp"

namespace gpuvet::importer {

struct NvbandwidthTest {
  std::string name;   ///< "host_to_device_memcpy_ce"
  std::string title;  ///< the line above the matrix
  Matrix matrix;
};

struct NvbandwidthRun {
  Piece piece{"nvbandwidth"};
  std::string version;  ///< "v0.8"
  std::vector<NvbandwidthTest> tests;
  bool peers_waived = false;
  bool small_buffer = false;  ///< it warned that its buffer was smaller than its default

  /// Takes "0: NVIDIA H100 (00000000:1b:00)".
  void list_gpu(std::string_view text);
  /// Notes wrong data, if that is what `message` reports.
  bool check_message(std::string_view message, std::string_view test);
  /// The minor version: 8 for "v0.8".
  std::optional<int> release() const;
  Piece finish();
};

}  // namespace gpuvet::importer
