#include "import/typed_figures.hpp"

#include <fmt/format.h>

#include <cmath>

#include "import/merge.hpp"
#include "import/text/words.hpp"
#include "model/topology.hpp"
#include "model/values/usage_error.hpp"

namespace gpuvet::importer {
namespace {

Metric parse_metric(std::string_view text) {
  std::string name = lower_case(trim(text));
  std::replace(name.begin(), name.end(), '_', '-');
  if (const auto metric = from_name<Metric>(name)) return *metric;
  throw UsageError(fmt::format("unknown metric '{}'; choose from {}", text, list_names<Metric>()));
}

double parse_typed_value(std::string_view text, Metric metric) {
  const std::string_view unit = unit_of(metric);
  std::string_view digits = trim(text);
  if (digits.ends_with(unit)) digits.remove_suffix(unit.size());
  const auto value = parse_figure(trim(digits));
  // The "050" of "3,050" is no figure of its own.
  const bool padded = digits.size() > 1 && digits[0] == '0' && is_digit(digits[1]);
  if (value && *value > 0 && !padded) return *value;
  throw UsageError(fmt::format("'{}' is not a figure in {} above 0, such as 55.4", text, unit));
}

int gpus_needed(const TypedFigures& figures) {
  if (is_collective(figures.metric)) return 2;
  return static_cast<int>(figures.values.size()) + (joins_two_gpus(figures.metric) ? 1 : 0);
}

/// "24,5" is two figures here, and one number in much of the world.
bool could_be_decimal_commas(const std::vector<double>& values) {
  const double most_decimals = values.size() == 2 ? 100 : 10;
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (values[at] != std::floor(values[at]) || (at % 2 == 1 && values[at] >= most_decimals))
      return false;
  }
  return values.size() % 2 == 0;
}

void add_typed(const TypedFigures& figures, int count, Piece& piece) {
  int place = 0;
  for (const double value : figures.values) {
    std::vector<int> gpus{place++};
    if (joins_two_gpus(figures.metric)) gpus = {0, place};
    if (is_collective(figures.metric)) gpus = parse_compact_list(fmt::format("0-{}", count - 1));
    if (figures.metric == Metric::rdma) gpus.clear();
    piece.add(figures.metric, std::move(gpus), value);
  }
  if (could_be_decimal_commas(figures.values)) {
    piece.seen.notes.push_back(fmt::format(
        "'{0:g},{1:g}' was read as two figures, {0:g} and {1:g}. If it is one, write {0:g}.{1:g}.",
        figures.values[0], figures.values[1]));
  }
  if (figures.metric == Metric::memory_copy) {
    piece.seen.notes.emplace_back(
        "memory-copy counts read + write. nvbandwidth's device_local_copy counts once, so double "
        "it.");
  }
  if (joins_two_gpus(figures.metric) && place > 1) {
    piece.seen.notes.push_back(
        fmt::format("The {} figures were taken to be from GPU 0 to GPUs 1 to {}, in order.",
                    name_of(figures.metric), place));
  }
}

}  // namespace

std::vector<TypedFigures> parse_measured(std::string_view text) {
  std::vector<TypedFigures> all;
  for (std::string_view item : split(text, ',')) {
    if (contains(item, "=")) all.push_back({parse_metric(take_until(item, "="))});
    if (all.empty())
      throw UsageError(fmt::format("'{}' is not METRIC=GBPS, such as peer=370", text));
    all.back().values.push_back(parse_typed_value(item, all.back().metric));
  }
  return all;
}

PcieLink parse_pcie(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  std::string_view rest = lower;
  take(rest, "gen");
  std::string_view first = trim(take_until(rest, "x"));
  if (first.ends_with(".0")) first.remove_suffix(2);
  const int generation = parse_index(first).value_or(0);
  const int lanes = parse_index(trim(rest)).value_or(0);
  if (generation < 1 || generation > 7 || !has(std::array{1, 2, 4, 8, 16}, lanes)) {
    throw UsageError(fmt::format(
        "'{}' is not a generation from 1 to 7 and 1, 2, 4, 8 or 16 lanes, such as 4x16", text));
  }
  return {generation, lanes};
}

std::vector<Nic> parse_nics(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  std::string_view rest = lower;
  const int count = parse_index(trim(take_until(rest, "x"))).value_or(0);
  const std::string_view digits = take_until(rest, "g");
  const int rate = parse_number<int>(trim(digits)).value_or(0);
  if (count < 1 || count > 64 || rate < 1 || rate > 3200 ||
      !has(names("", "b", "b/s", "bps"), rest) || contains(text, "GB")) {
    throw UsageError(fmt::format(
        "'{}' is not the number of adapters in a node and the Gb/s of each, such as 8x400", text));
  }
  std::vector<Nic> nics;
  nics.reserve(static_cast<std::size_t>(count));
  for (int index = 0; index < count; ++index)
    nics.push_back(
        {.name = fmt::format("nic{}", index), .state = PortState::active, .rate_gbps = rate});
  return nics;
}

std::string parse_route_label(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  std::string_view rest = lower;
  const int links = take(rest, "nv") ? parse_index(rest).value_or(0) : 0;
  if (links > 0) return fmt::format("NV{}", links);
  for (const Distance distance : every<Distance>()) {
    if (distance != Distance::unknown && lower_case(name_of(distance)) == lower)
      return std::string(name_of(distance));
  }
  throw UsageError(
      fmt::format("'{}' is not a cell of `nvidia-smi topo -m`: NV and a count, such as NV12, or "
                  "PIX, PXB, PHB, NODE or SYS",
                  text));
}

Evidence typed_evidence(const TypedMachine& typed) {
  int needed = typed.route_label.empty() ? 1 : 2;
  for (const TypedFigures& figures : typed.figures) needed = std::max(needed, gpus_needed(figures));
  const int count = typed.count.value_or(needed);
  if (count < needed)
    throw UsageError(fmt::format("these figures need {} GPUs, not {}", needed, count));
  Piece piece{"the command line"};
  for (int index = 0; index < count; ++index) {
    Gpu& gpu = piece.gpu(index);
    gpu.name = typed.gpu_name;
    gpu.state.pcie = typed.pcie;
    if (typed.pcie) piece.seen.states.emplace_back(gpu.state).moment = Moment::host_load;
    for (int other = 0; other < index && !typed.route_label.empty(); ++other) {
      piece.pair(index, other).label = piece.pair(other, index).label = typed.route_label;
    }
  }
  for (const TypedFigures& figures : typed.figures) add_typed(figures, count, piece);
  return merge({piece});
}

}  // namespace gpuvet::importer
