#include <CLI/CLI.hpp>

#include "cli/commands/live_command.hpp"
#include "cli/values.hpp"

namespace gpuvet::cli {

Action add_watch(CLI::App& program) {
  CLI::App& command = *program.add_subcommand(
      "watch", "Look for hardware trouble beside a running job, without disturbing it");
  const auto live = std::make_shared<LiveCommand>(command, Command::watch);
  Request& request = live->request();
  request.checks = {Check::driver, Check::health, Check::nic};
  request.duration = Seconds{30};
  add_text_option(command, "--duration", "TIME", "How long to watch (30s); Ctrl-C ends it sooner",
                  [&](const std::string& text) { request.duration = parse_duration(text); });
  return [live] { return live->run(); };
}

}  // namespace gpuvet::cli
