#include "sim/faults.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernels/compute/units.hpp"
#include "model/values/text.hpp"
#include "sim/fault_kinds.hpp"
#include "sim/hardware.hpp"

namespace gpuvet::sim {
namespace {

const FaultKind& kind_named(std::string_view name) {
  std::vector<std::string_view> known;
  for (const FaultKind& kind : fault_kinds()) {
    if (kind.name == name) return kind;
    known.push_back(kind.name);
  }
  std::sort(known.begin(), known.end());
  throw UsageError(fmt::format("unknown fault; the faults are {}", fmt::join(known, ", ")));
}

double parse_value(std::string_view key, std::string_view text) {
  if (key == "age") return text == "0" ? 0 : parse_duration(text).count();
  if (key == "factor") {
    const auto number = parse_number<double>(text);
    if (!number) throw UsageError("factor must be a number");
    return *number;
  }
  if (key == "type") {
    const auto type = from_name<ComputeType>(text);
    if (!type) throw UsageError("type must be one of " + list_names<ComputeType>());
    return static_cast<int>(*type);
  }
  if (key == "sm" && text == "all") return every_sm;
  const int number = parse_number<int>(text).value_or(-1);
  need(number >= 0, fmt::format("{} must be a whole number, 0 or more", key));
  return number;
}

Fault parse_fault(const std::string& spec) {
  const std::string text = lower_case(spec);
  const std::size_t colon = std::min(text.find(':'), text.size());
  Fault fault{spec, std::string(trim(text.substr(0, colon))), {}};
  const FaultKind& kind = kind_named(fault.name);
  const std::vector<std::string_view> keys = split(kind.keys, ',');
  const std::string settings = text.substr(std::min(colon + 1, text.size()));
  for (const std::string_view setting : split(settings, ',')) {
    if (trim(setting).empty()) continue;
    const std::vector<std::string_view> sides = split(setting, '=');
    const std::string_view key = trim(sides.front());
    need(!key.empty() && has(keys, key),
         fmt::format("unknown key '{}'; it takes {}", key, kind.keys.empty() ? "none" : kind.keys));
    need(sides.size() == 2, fmt::format("write {}=VALUE", key));
    need(fault.values.emplace(key, parse_value(key, trim(sides[1]))).second,
         fmt::format("{} is given twice", key));
  }
  for (const std::string_view key : keys) {
    need(key == kind.optional_key || fault.values.contains(key),
         fmt::format("the key {} is missing", key));
  }
  return fault;
}

template <class Action>
void blaming(const std::string& spec, Action action) {
  try {
    action();
  } catch (const UsageError& error) {
    throw UsageError(printable(fmt::format("fault '{}': {}", spec, error.what())));
  }
}

}  // namespace

std::vector<Fault> parse_faults(const std::vector<std::string>& specs) {
  std::vector<Fault> faults;
  for (const std::string& spec : specs) blaming(spec, [&] { faults.push_back(parse_fault(spec)); });
  return faults;
}

void plant(const std::vector<Fault>& faults, Hardware& hardware) {
  for (const FaultKind& kind : fault_kinds()) {
    for (const Fault& fault : faults) {
      if (fault.name == kind.name) blaming(fault.spec, [&] { kind.plant(fault, hardware); });
    }
  }
}

}  // namespace gpuvet::sim
