#pragma once

// All of these throw UsageError, which names the file and the cause.

#include "model/values/sink.hpp"
#include "model/values/units.hpp"

namespace gpuvet::cli {

/// "-" is standard input. A file larger than `most` is refused.
std::string read_file(const std::string& path, Bytes most);
/// The same, with room for a report on many nodes, if it turns out to be one.
std::string read_report_file(const std::string& path, Bytes most);

/// Tries what `write_file` will do, and leaves nothing behind.
void check_writable(const std::string& path);
/// Writes the file whole or not at all: if anything fails, an old one stays as it was.
void write_file(const std::string& path, const std::function<void(const Sink&)>& write);

/// `name` is how to call the descriptor in an error.
void write_all(int descriptor, std::string_view text, const std::string& name);

}  // namespace gpuvet::cli
