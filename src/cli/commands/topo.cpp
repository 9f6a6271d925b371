#include <CLI/CLI.hpp>

#include "cli/commands/live_command.hpp"

namespace gpuvet::cli {

Action add_topo(CLI::App& program) {
  CLI::App& command =
      *program.add_subcommand("topo", "Show how the GPUs are wired, and the rates to expect");
  return [live = std::make_shared<LiveCommand>(command, Command::topo)] { return live->run(); };
}

}  // namespace gpuvet::cli
