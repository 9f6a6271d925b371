#include <fmt/format.h>

#include <cmath>
#include <set>

#include "import/formats.hpp"
#include "import/text/words.hpp"

namespace gpuvet::importer {
namespace {

struct NcclRank {
  std::string_view host;
  std::string_view group;
  int device = 0;
  std::string_view place;  ///< "0x1b", or in later releases "0000:1b:00"
  std::string_view name;
};

/// "Rank 0 Group 0 Pid 7 on node-a device 0 [0x1b] NVIDIA H100", less its first word.
std::optional<NcclRank> parse_rank(std::string_view line) {
  NcclRank rank;
  std::string_view group = after(line, " Group ");
  rank.group = take_word(group);
  line = after(after(line, " Pid "), " on ");
  rank.host = take_until(line, " device ");
  const auto device = parse_index(take_until(line, " ["));
  if (!device || !contains(line, "] ")) return std::nullopt;
  rank.device = *device;
  rank.place = take_until(line, "] ");
  rank.name = line;
  return rank;
}

/// The out-of-place half of a row.
struct NcclRow {
  Bytes size;
  double algbw = 0;
  double busbw = 0;
  bool reduces_to_all = false;  ///< it has an operation and no root
  bool wrong = false;
};

/// Columns vary with the release and the collective, so the rates are found as the place where
/// size over time equals the next figure.
std::optional<NcclRow> parse_nccl_row(std::string_view line) {
  if (line.empty() || !is_digit(line.front())) return std::nullopt;
  const std::vector<std::string_view> words = words_of(line);
  const auto size = parse_number<std::uint64_t>(words[0]);
  if (words.size() < 7 || !size || !parse_number<std::uint64_t>(words[1])) return std::nullopt;
  const auto types = names("int", "uint", "half", "float", "double", "bfloat", "f8e", "fp8");
  if (std::none_of(types.begin(), types.end(),
                   [&](std::string_view type) { return words[2].starts_with(type); }))
    return std::nullopt;
  for (std::size_t at = 3; at <= 5 && at + 3 < words.size(); ++at) {
    const auto time = parse_figure(words[at]);
    const auto algbw = parse_figure(words[at + 1]);
    const auto busbw = parse_figure(words[at + 2]);
    if (!time || !algbw || !busbw || *time <= 0) continue;
    if (std::abs(static_cast<double>(*size) / *time / 1e3 - *algbw) > 0.011 + 0.05 * *algbw)
      continue;
    const bool operation = has(names("sum", "prod", "max", "min", "avg", "mulsum"), words[3]);
    const auto counts_wrong = [&](std::size_t place) {
      return place < words.size() && parse_figure(words[place]) >= 1;
    };
    return NcclRow{{*size},
                   *algbw,
                   *busbw,
                   operation && (at == 4 || words[4] == "-1"),
                   counts_wrong(at + 3) || (words.size() == at + 8 && counts_wrong(at + 7))};
  }
  return std::nullopt;
}

struct NcclRun {
  std::string_view program;
  std::map<int, NcclRank> ranks;
  std::map<std::string, std::string> environment;
  std::optional<NcclRow> best;
  bool announced = false;
  bool counts_wrong = false;  ///< earlier releases print a rounding error in that column
  bool wrong = false;
  bool closed = false;

  /// The largest size, or the fastest of those that are all large enough.
  void offer(const NcclRow& row) {
    const auto merit = [](const NcclRow& each) {
      return std::pair(std::min(each.size, gib(1)), each.busbw);
    };
    if (!best || merit(row) > merit(*best)) best = row;
    wrong = wrong || (counts_wrong && row.wrong);
  }
};

/// The GPUs of the first rank's host.
std::vector<int> add_ranks(const NcclRun& run, Piece& piece) {
  std::vector<NcclRank> local;
  std::set<int> devices;
  std::set<std::string_view> places;
  for (const auto& [number, rank] : run.ranks) {
    if (rank.host != run.ranks.begin()->second.host) continue;
    local.push_back(rank);
    devices.insert(rank.device);
    places.insert(rank.place);
  }
  std::vector<int> gpus;
  for (const NcclRank& rank : local) {
    // A launcher that shows each rank one GPU makes every device 0.
    const int index = devices.size() == local.size() ? rank.device : static_cast<int>(gpus.size());
    gpus.push_back(index);
    piece.machine.host = rank.host;
    piece.gpu(index).name = rank.name;
    // Virtual machines can put every GPU on bus 0 of a domain of its own.
    if (places.size() < local.size()) continue;
    piece.gpu(index).address = parse_address(rank.place);
    if (const auto bus = parse_number<unsigned>(after(rank.place, "0x"), 16))
      piece.buses[index] = *bus;
  }
  return gpus;
}

/// Only all-reduce has a bus bandwidth of 2(n-1)/n times the algorithm's.
bool is_all_reduce(const NcclRun& run, double ranks) {
  if (!run.program.empty()) return contains(run.program, "all_reduce");
  const NcclRow& row = *run.best;
  return row.reduces_to_all &&
         std::abs(row.algbw * 2 * (ranks - 1) / ranks - row.busbw) <= 0.02 + 0.002 * row.busbw;
}

/// Why the rate says nothing of this machine's links; empty when it does.
std::string objection_to(const NcclRun& run) {
  std::set<std::string_view> hosts;
  std::set<std::string_view> groups;
  for (const auto& [number, rank] : run.ranks) {
    hosts.insert(rank.host);
    groups.insert(rank.group);
  }
  if (run.ranks.empty())
    return "comes without the list of ranks, so its GPUs and hosts are unknown";
  if (hosts.size() > 1)
    return fmt::format("spans {} hosts, and so the network; run it on one", hosts.size());
  if (groups.size() > 1) return "is for several groups at once; run it without NCCL_TESTS_SPLIT";
  if (run.ranks.size() == 1) return "is for one GPU, so no link carried it";
  if (!is_all_reduce(run, static_cast<double>(run.ranks.size())))
    return "is not an all-reduce over the listed ranks; run all_reduce_perf";
  return {};
}

void finish_nccl_run(NcclRun& run, Pieces& pieces) {
  if (run.announced || run.best || !run.ranks.empty()) {
    Piece piece{"nccl-tests"};
    piece.machine.environment = run.environment;
    const std::vector<int> gpus = add_ranks(run, piece);
    if (!run.closed) piece.mark_cut(Check::peer, "before its summary, or the run hung there");
    if (run.wrong) {
      Defect& defect = piece.seen.defects.emplace_back();
      defect.check = Check::peer;
      defect.step = "nccl-tests";
      defect.gpus = gpus;
      defect.detail = "nccl-tests counted wrong values in its results";
    } else if (!run.best) {
      piece.mark_cut(Check::peer, "before its first row");
    } else if (const std::string objection = objection_to(run); !objection.empty()) {
      piece.leave_unjudged(Check::peer,
                           fmt::format("the bus bandwidth of {:.1f} GB/s from nccl-tests {}",
                                       run.best->busbw, objection));
    } else {
      piece.add(Metric::allreduce, gpus, run.best->busbw).bytes = run.best->size;
    }
    pieces.add(std::move(piece));
  }
  run = {};
}

/// "... NCCL INFO NCCL_P2P_DISABLE set by environment to 1."
void read_nccl_setting(std::string_view line, NcclRun& run) {
  constexpr std::size_t most_settings = 200;
  line = after(line, "NCCL INFO ");
  const std::string_view name = take_word(line);
  if (!name.starts_with("NCCL_") || !take(line, "set by environment to ") ||
      run.environment.size() >= most_settings)
    return;
  if (line.ends_with('.')) line.remove_suffix(1);
  run.environment[std::string(name)] = line;
}

}  // namespace

void read_nccl_tests(std::string_view lines, Pieces& pieces) {
  NcclRun run;
  while (!lines.empty()) {
    std::string_view line = take_line(lines);
    if (contains(line, "NCCL INFO ") || line.starts_with("Out of bounds") ||
        line.starts_with("size count "))
      pieces.claim(line);
    if (take(line, "Collective test starting: ")) {
      finish_nccl_run(run, pieces);
      run.program = line;
    } else if (line.starts_with("nThread ") && contains(line, " nGpus ")) {
      if (run.announced || run.best) finish_nccl_run(run, pieces);
      run.announced = true;
    } else if (take(line, "Rank ")) {
      const auto rank = parse_rank(line);
      const auto number = parse_number<std::uint16_t>(line.substr(0, line.find(' ')));
      if (rank && run.best) finish_nccl_run(run, pieces);
      if (rank && number) run.ranks[*number] = *rank;
    } else if (line.starts_with("size count ")) {
      run.counts_wrong = contains(line, "#wrong");
    } else if (line.starts_with("Out of bounds values") || line.starts_with("Avg bus bandwidth")) {
      run.closed = true;
      run.wrong = run.wrong || (line.starts_with("Out") && contains(line, "FAILED"));
    } else if (const auto row = parse_nccl_row(line)) {
      if (run.closed) finish_nccl_run(run, pieces);
      run.offer(*row);
    } else {
      read_nccl_setting(line, run);
    }
  }
  finish_nccl_run(run, pieces);
}

}  // namespace gpuvet::importer
