#include "cli/output/exit_codes.hpp"

#include "model/values/text.hpp"

namespace gpuvet::cli {

int status_of(Verdict verdict, bool strict, Convention convention) {
  if (convention == Convention::gpuvet) return exit_status(verdict, strict);
  if (verdict == Verdict::incomplete) return usage_status(convention);
  if (convention == Convention::npd) return exit_status(verdict, strict);
  if (verdict == Verdict::warn && !strict) return 1;
  return verdict == Verdict::pass ? 0 : 2;
}

int usage_status(Convention convention) {
  return convention == Convention::nagios ? 3 : usage_exit_status;
}

Convention convention_among(const std::vector<std::string>& arguments) {
  constexpr std::string_view joined = "--exit-codes=";
  std::string_view name;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    if (arguments[at].starts_with(joined))
      name = std::string_view(arguments[at]).substr(joined.size());
    if (at > 0 && arguments[at - 1] == "--exit-codes") name = arguments[at];
  }
  return from_name<Convention>(lower_case(name)).value_or(Convention::gpuvet);
}

}  // namespace gpuvet::cli
