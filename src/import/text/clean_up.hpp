#pragma once

// Undoes what terminals, editors, launchers and web pages do to a program's output.

#include <string>
#include <string_view>

namespace gpuvet::importer {

/// UTF-8 without a byte-order mark, from UTF-8 or UTF-16. Other bytes stay as they are.
std::string decoded(std::string_view bytes);

/// Lines that end in "\n", without colour codes or empty lines, their words one space apart.
std::string plain_lines(std::string_view text);

/// A plain line without the quote marks, times and ranks in front of it.
std::string_view without_stamps(std::string_view line);
/// The same, and without labels such as "node-1:", which in a message can be a part of it.
std::string_view without_prefixes(std::string_view line);
/// The time among the stamps of a plain line, as it is written; empty when there is none.
std::string_view time_of(std::string_view line);
/// Whether its stamps are those of dmesg or the system log.
bool is_kernel_line(std::string_view line);
/// Plain lines, each without its prefixes.
std::string bare_lines(std::string_view lines);

}  // namespace gpuvet::importer
