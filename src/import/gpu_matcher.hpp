#pragma once

#include "import/piece.hpp"

namespace gpuvet::importer {

/// Works out which GPU of one tool is which GPU of another.
class GpuMatcher {
 public:
  struct Placement {
    std::map<int, int> numbers;  ///< from the piece's to the machine's
    bool guessed = false;        ///< some were matched by number, across tools that may differ
  };

  /// Finds the piece's GPUs among those known, and adds those that are new.
  Placement place(const Piece& piece);

  std::map<int, Gpu>& gpus() { return gpus_; }

 private:
  std::optional<int> by_identity(const Piece& piece, const Gpu& gpu) const;
  std::optional<int> by_number(const Piece& piece, const Gpu& gpu, Placement& placement) const;

  std::map<int, Gpu> gpus_;
  std::map<Numbering, std::map<int, int>> numbers_;  ///< what each numbering has called which GPU
};

}  // namespace gpuvet::importer
