#pragma once

// What a command is, and the options that all of them take.

#include <functional>

#include "cli/output/output.hpp"
#include "expect/expectations.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's own
class App;
}

namespace gpuvet::cli {

/// Runs a command whose options have been parsed, and returns the exit status. Throws UsageError.
using Action = std::function<int()>;

// Each adds its subcommand to the program.
Action add_check(CLI::App& program);
Action add_bandwidth(CLI::App& program);
Action add_hello(CLI::App& program);
Action add_topo(CLI::App& program);
Action add_watch(CLI::App& program);
Action add_compare(CLI::App& program);

/// Adds an option whose text goes to `read`. A UsageError from it gets the option's name in front.
void add_text_option(CLI::App& command, const std::string& name, const std::string& value_name,
                     const std::string& help, const std::function<void(const std::string&)>& read);
/// The same for an option that can be repeated; `read` hears each value.
void add_repeated_option(CLI::App& command, const std::string& name, const std::string& value_name,
                         const std::string& help,
                         const std::function<void(const std::string&)>& read);

/// --json, --output and the others that say how a report is delivered.
void add_output_options(CLI::App& command, OutputOptions& options);
/// For a command that can show the report of a check, which is then brief by default.
void add_verbose_option(CLI::App& command, OutputOptions& options);
void add_bad_nodes_option(CLI::App& command, OutputOptions& options);
/// --expect FILE.
void add_expect_option(CLI::App& command, expect::Overrides& overrides, OutputOptions& output);

}  // namespace gpuvet::cli
