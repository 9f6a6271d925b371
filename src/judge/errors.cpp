#include "judge/errors.hpp"

namespace gpuvet::judge {
namespace {

std::string state_mishap(const Failure& failure) {
  const std::string call = failure.call.empty() ? "a call" : failure.call;
  switch (failure.kind) {
    case FailureKind::no_library:
      return "the CUDA driver's library could not be loaded";
    case FailureKind::error: {
      const KnownError* known = find_cuda_error(failure.code);
      return fmt::format("{} returned {}{}", call, failure.code,
                         known != nullptr ? fmt::format(" ({})", name_of_error(*known)) : "");
    }
    case FailureKind::hang:
      return "the work did not finish by its deadline";
    case FailureKind::crash:
      return failure.code == 0 ? "the process exited"
                               : fmt::format("the process died of signal {}", failure.code);
    default:
      return "the work stopped";
  }
}

}  // namespace

std::optional<Finding> explain_error(std::string_view code_name_or_message) {
  const std::string_view text = trim(code_name_or_message);
  const auto number = parse_number<int>(text);
  const auto error = number ? logs::LoggedError{find_cuda_error(*number)}
                            : read_error(text).value_or(logs::LoggedError{});
  if (error.known == nullptr) return std::nullopt;
  const KnownError& known = *error.known;

  std::string evidence = fmt::format("The message is {}.", quote(text));
  if (error.source == LogSource::xid || error.source == LogSource::sxid) {
    evidence = fmt::format("The kernel driver logged {} {}.",
                           error.source == LogSource::xid ? "Xid" : "SXid", error.number);
  }
  if (known.number != 0) {
    const std::string_view runtime = split(known.spellings, '|').front();
    const std::string_view driver = name_of_error(known);
    evidence =
        fmt::format("CUDA error {} is {}{}.", known.number, runtime,
                    driver == runtime ? "" : fmt::format(", or {} in the driver API", driver));
  }
  if (known.sticky) evidence += " It is sticky: the process has to be restarted.";
  return with_causes({.code = known.code, .severity = known.severity, .evidence = evidence},
                     {cause_of(known, Confidence::likely)});
}

Cause cause_of(const KnownError& known, Confidence confidence) {
  return {std::string(known.cause), std::string(known.fix), confidence};
}

std::string state_failure(const Failure& failure) {
  const auto& gpus = failure.gpus;
  std::string text =
      failure.step.empty() ? "At start-up" : fmt::format("In the step '{}'", failure.step);
  if (!failure.pes.empty()) {
    text += fmt::format(" on PE {}", compact_list(failure.pes));
  } else if (is_pair(gpus) && !failure.unreproduced) {
    text += fmt::format(" from GPU {} to GPU {}", gpus[0], gpus[1]);
  } else if (!gpus.empty()) {
    text += " on " + name_gpus(gpus);
  }
  text += ", " + state_mishap(failure);
  if (!failure.where.empty()) text += " at " + failure.where;
  // The driver's own message only spells the code out again.
  const bool repeats =
      failure.message.starts_with("CUDA_ERROR_") && find_cuda_error(failure.code) != nullptr;
  if (!failure.message.empty() && !repeats) text += ": " + quote(failure.message);
  text += ".";
  if (failure.unreproduced)
    text += " These GPUs were working at once, and none failed again alone.";
  return text;
}

}  // namespace gpuvet::judge
