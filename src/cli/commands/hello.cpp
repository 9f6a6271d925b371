#include <CLI/CLI.hpp>

#include "cli/commands/live_command.hpp"
#include "cli/values.hpp"

namespace gpuvet::cli {

Action add_hello(CLI::App& program) {
  CLI::App& command = *program.add_subcommand("hello", "Run a first program, and show its result");
  const auto live = std::make_shared<LiveCommand>(command, Command::hello);
  Request& request = live->request();
  add_text_option(
      command, "program", "NAME", "Which, of " + list_names<Hello>() + "; the first is the default",
      [&](const std::string& text) { request.hello = parse_name<Hello>(text, "program"); });
  add_text_option(command, "--grid", "X,Y,Z", "Blocks, for kernel (2)",
                  [&](const std::string& text) { request.grid = parse_shape(text); });
  add_text_option(command, "--block", "X,Y,Z", "Threads a block, for kernel (4)",
                  [&](const std::string& text) { request.block = parse_shape(text); });
  add_text_option(
      command, "--elements", "N", "Numbers to add, for vecadd (1000)",
      [&](const std::string& text) { request.elements = parse_whole(text, 1, 1ULL << 48U); });
  return [=, &command] {
    const Hello chosen = live->request().hello;
    for (const auto& [option, owner] :
         {std::pair("--grid", Hello::kernel), std::pair("--block", Hello::kernel),
          std::pair("--elements", Hello::vecadd), std::pair("--pes", Hello::pes)}) {
      if (command.count(option) > 0 && chosen != owner) {
        throw UsageError(fmt::format("{} belongs to `gpuvet hello {}`", option, name_of(owner)));
      }
    }
    return live->run();
  };
}

}  // namespace gpuvet::cli
