#pragma once

#include "model/values/units.hpp"

namespace gpuvet::importer {

inline bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

/// Stops soon after `most` bytes. Throws UsageError for a file that is damaged or cut.
std::string gunzip(std::string_view bytes, Bytes most);

}  // namespace gpuvet::importer
