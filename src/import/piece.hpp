#pragma once

#include "import/ledger.hpp"
#include "logs/tool_reports.hpp"
#include "model/report.hpp"

namespace gpuvet::importer {

// Far beyond any one machine, and low enough that small input cannot take much memory.
constexpr int most_gpus = 128;
constexpr std::size_t most_ports = 256;
constexpr std::size_t most_pieces = 1000;
constexpr std::size_t most_figures = 200'000;

/// Throws UsageError when `count` is over `most`.
void check_limit(std::size_t count, std::size_t most, std::string_view what);

/// CUDA puts the fastest GPU first and obeys CUDA_VISIBLE_DEVICES; nvidia-smi goes by bus address.
enum class Numbering { cuda, smi };

/// What one run of one tool says, with the GPUs numbered as that tool numbers them.
struct Piece {
  std::string tool;
  Numbering numbering = Numbering::cuda;
  Machine machine;  ///< less its GPUs and pairs, which are below
  std::map<int, Gpu> gpus;
  std::map<std::pair<int, int>, PeerFacts> pairs;
  std::map<int, unsigned> buses;  ///< for a tool that prints only the bus of each address
  Observations seen;
  std::optional<Report> saved;
  bool rough_names = false;  ///< its names for GPUs are not the driver's

  /// These add what is not there yet.
  Gpu& gpu(int index);
  PeerFacts& pair(int from, int to);
  Measurement& add(Metric metric, std::vector<int> ends, double value);

  /// A fault that the tool itself states.
  void report(logs::ToolReport kind, std::string_view text, std::vector<int> which = {});

  /// Something that the output holds, or should hold, cannot be judged, so it cannot pass.
  void leave_unjudged(Check check, const std::string& reason);
  void mark_cut(Check check, std::string_view where);
  /// For an output that is whole as far as it goes: people often paste only a part.
  void note_early_end(std::string_view missing);
};

/// What the user's options say, for an output that does not.
struct Hints {
  std::string gpu_name;
  std::optional<int> count;  ///< of the GPUs in a node
};

/// The pieces that a reader has found so far.
class Pieces {
 public:
  explicit Pieces(Hints hints = {}) : hints_(std::move(hints)) {}

  const Hints& hints() const { return hints_; }
  void add(Piece piece);
  std::vector<Piece>& all() { return all_; }

  /// Says that the line of which `part` is a view was understood, so that nothing else reads it.
  void claim(std::string_view part) {
    if (ledger_ != nullptr) ledger_->claim(part);
  }
  void claim_in(Ledger* ledger) { ledger_ = ledger; }

 private:
  Hints hints_;
  Ledger* ledger_ = nullptr;
  std::vector<Piece> all_;
  std::size_t figures_ = 0;
  std::size_t notes_ = 0;
};

}  // namespace gpuvet::importer
