#pragma once

// What gpuvet says of itself. The man page and the completions are read off the command line's
// own definition, so they cannot fall behind it.

#include <span>

#include "cli/command.hpp"

namespace gpuvet::cli {

/// The version, and which gpuvet-pe and NVSHMEM a check would use. Needs no GPU.
std::string version_text();

/// gpuvet(1), in roff.
std::string manual_page(const CLI::App& program);

/// What the last of `words` can become: a line each, with any description after a tab, or the one
/// line ":files". `words` lacks the program's name.
std::string completions(const CLI::App& program, std::span<const std::string> words);

/// Prints the answer to `--manual` or `--complete WORD...`. False for any other arguments.
bool answer_for_tools(const CLI::App& program, std::span<const std::string> arguments);

}  // namespace gpuvet::cli
