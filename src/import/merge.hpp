#pragma once

#include "import/piece.hpp"

namespace gpuvet::importer {

/// Adds a second sight of one GPU. A fault in either one counts.
void merge_gpu(Gpu& known, Gpu more);

/// One machine from all that the pieces say. GPUs keep a saved report's numbers, or else
/// nvidia-smi's. Throws UsageError when the pieces put different GPUs at one address.
Evidence merge(std::vector<Piece> pieces);

}  // namespace gpuvet::importer
