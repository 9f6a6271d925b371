#include <CLI/CLI.hpp>

#include "cli/commands/live_command.hpp"
#include "cli/values.hpp"
#include "expect/catalogue.hpp"
#include "model/values/text.hpp"

namespace gpuvet::cli {
namespace {

void add_checks(std::vector<Check>& checks, std::string_view text) {
  for (const std::string& name : parse_list(text))
    checks.push_back(parse_name<Check>(name, "check"));
}

/// A mistyped name must not fail a card.
std::string known_model(std::string_view name) {
  if (expect::find_model(name)) return std::string(trim(name));
  throw UsageError(fmt::format(
      "'{}' is not a model that gpuvet knows, as 4090, \"H100 SXM\" and \"A100 80GB\" are. For a "
      "newer one, give its name as `model` in an --expect file",
      printable(name)));
}

void select_checks(Request& request, const std::vector<Check>& skipped) {
  if (has(skipped, Check::driver)) {
    throw UsageError("--skip: the driver check cannot be skipped, since it finds the GPUs");
  }
  for (const Check check : every<Check>()) {
    const bool named = has(request.named, check);
    if (const Level least = row_of(check).least_level; request.level < least) {
      if (!named) continue;
      throw UsageError(fmt::format("--only: {} needs --level {}", name_of(check), name_of(least)));
    }
    if (named && has(skipped, check)) {
      throw UsageError(fmt::format("{} is in both --only and --skip", name_of(check)));
    }
    // A port that is down sends nothing, so only `nic` can find it.
    const bool implied =
        request.named.empty() || (check == Check::nic && has(request.named, Check::rdma));
    if (named || check == Check::driver || (implied && !has(skipped, check))) {
      request.checks.push_back(check);
    }
  }
  const auto name = [&](bool asked, std::string_view option, Check check) {
    if (!asked) return;
    if (!has(request.checks, check)) {
      throw UsageError(fmt::format("{} is for the {} check, which --only or --skip leaves out",
                                   option, name_of(check)));
    }
    if (!has(request.named, check)) request.named.push_back(check);
  };
  name(request.pes.has_value(), "--pes", Check::pes);
  name(request.ranks.has_value(), "--ranks", Check::nccl);
  name(request.across, "--across", Check::nccl);
}

}  // namespace

std::shared_ptr<LiveCommand> add_check_options(CLI::App& command) {
  auto live = std::make_shared<LiveCommand>(command, Command::check);
  const auto skipped = std::make_shared<std::vector<Check>>();
  Request& request = live->request();
  add_text_option(
      command, "--level", "LEVEL", "quick, standard (the default) or deep",
      [&](const std::string& text) { request.level = parse_name<Level>(text, "level"); });
  add_repeated_option(command, "--only", "CHECKS", "Run only these: " + list_names<Check>(),
                      [&](const std::string& text) { add_checks(request.named, text); });
  add_repeated_option(command, "--skip", "CHECKS", "Leave these out",
                      [=](const std::string& text) { add_checks(*skipped, text); });
  add_text_option(command, "--expect-gpus", "N", "Fail when there are fewer GPUs",
                  [&](const std::string& text) {
                    request.expect_gpus = static_cast<int>(parse_whole(text, 1, 4096));
                  });
  add_text_option(command, "--expect-model", "NAME",
                  "Fail when a GPU is not this model: 4090, H100 SXM",
                  [&](const std::string& text) { request.expect_model = known_model(text); });
  add_text_option(command, "--duration", "TIME", "How long the burn-in of --level deep runs (60s)",
                  [&](const std::string& text) { request.duration = parse_duration(text); });
  add_verbose_option(command, live->output());
  live->settle_options = [skipped, &request, &command] {
    if (command.count("--duration") > 0 && request.level != Level::deep) {
      throw UsageError("--duration needs --level deep; --time-limit bounds any run");
    }
    select_checks(request, *skipped);
  };
  return live;
}

Action add_check(CLI::App& program) {
  CLI::App& command = *program.add_subcommand("check", "Check this machine's GPUs (the default)");
  const auto live = add_check_options(command);
  command.add_flag("--across", live->request().across,
                   "Also send NCCL's traffic out through this machine's adapters, and back");
  return [live] { return live->run(); };
}

}  // namespace gpuvet::cli
