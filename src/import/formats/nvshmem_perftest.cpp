// The rates of put and get and the latencies from NVSHMEM's perftest, as a table or as "&&&& PERF"
// lines.

#include "import/formats.hpp"

namespace gpuvet::importer {
namespace {

/// By the names of its tables, in NVSHMEM 3.4.5. A ping-pong gives the time of a round trip.
std::optional<Metric> shmem_metric(std::string_view text) {
  constexpr auto tables = std::to_array<std::pair<std::string_view, Metric>>({
      {"shmem_put_bw", Metric::put},
      {"shmem_get_bw", Metric::get},
      {"shmem_put_latency", Metric::put_latency},
      {"shmem_p_latency", Metric::put_latency},
      {"shmem_get_latency", Metric::get_latency},
      {"shmem_g_latency", Metric::get_latency},
      {"shmem_put_ping_lat", Metric::signal_latency},
      {"shmem_sig_ping_lat", Metric::signal_latency},
      {"shmem_at_ping_lat", Metric::signal_latency},
      {"shmem_ping_pong_lat", Metric::signal_latency},
  });
  for (const auto& [name, metric] : tables) {
    if (contains(text, name)) return metric;
  }
  const bool atomic = contains(text, "shmem_at_") && contains(text, "_lat");
  return atomic ? std::optional(Metric::atomic_latency) : std::nullopt;
}

class NvshmemPerftestReader : public FormatReader {
 public:
  explicit NvshmemPerftestReader(Pieces& pieces) : pieces_(pieces) {}

  bool read(std::string_view line) override {
    // The first word is "mype:", which has been taken for a launcher's label.
    if (contains(line, "mype_node: ") && contains(line, "device name: ")) return read_pe(line);
    if (const auto metric = shmem_metric(line)) {
      std::string_view size = after(line, "___size__");
      if (size.empty() || metric != metric_) finish();
      metric_ = metric;
      both_ways_ = contains(line, "_bidi");
      if (!size.empty()) note_scope(split(after(line, "___"), '_').front());
      std::string_view rate = after(size, " ");
      return size.empty() ? !contains(line, "/shmem")
                          : offer(take_until(size, "___"), take_word(rate));
    }
    // The heading of another of its programs.
    if (line.starts_with("shmem_") || line.starts_with("Bandwidth") || contains(line, "Latency"))
      finish();
    if (!metric_) return false;
    std::vector<std::string_view> cells =
        line.starts_with('|') ? barred_cells(line) : words_of(line);
    if (cells.size() == 3 && !parse_figure(cells[1])) {
      note_scope(cells[1]);
      cells.erase(cells.begin() + 1);
    }
    return cells.size() == 2 && offer(cells[0], cells[1]);
  }

  void finish() override {
    if (metric_ && value_) {
      Piece piece{"NVSHMEM's perftest"};
      Measurement& added = is_latency(*metric_) ? add_latency(piece) : add_rate(piece);
      added.bytes = size_;
      for (auto& [index, gpu] : piece.gpus) gpu.name = name_;
      pieces_.add(std::move(piece));
    }
    metric_.reset();
    value_.reset();
    scope_.reset();
  }

  void leave_table() override { finish(); }

 private:
  Measurement& add_latency(Piece& piece) const {
    Measurement& added =
        piece.add(*metric_, spans_nodes_ ? std::vector<int>{} : std::vector{0, 1}, *value_);
    added.scope = scope_;
    return added;
  }

  Measurement& add_rate(Piece& piece) const {
    const double one_way = *value_ / (both_ways_ ? 2 : 1);
    Measurement& added =
        spans_nodes_ ? piece.add(Metric::rdma, {}, one_way) : piece.add(*metric_, {0, 1}, one_way);
    // By default it uses few blocks, and it may have crossed a network.
    added.undersized = true;
    if (!spans_nodes_) added.engine = Engine::sm;
    piece.seen.notes.emplace_back(
        "NVSHMEM's perftest falls short of a link's rate with small sizes or few blocks, so a slow "
        "figure is not judged. Run it with -e 1G -c 32, or run `gpuvet check --only pes`.");
    return added;
  }

  void note_scope(std::string_view word) { scope_ = from_name<ThreadGroup>(lower_case(word)); }

  bool read_pe(std::string_view line) {
    finish();
    const auto pe = parse_index(line.substr(0, line.find(' ')));
    if (pe == 1) spans_nodes_ = after(line, "mype_node: ").starts_with("0 ");
    line = after(line, "device name: ");
    name_ = take_until(line, " bus id");
    return true;
  }

  bool offer(std::string_view bytes, std::string_view rate) {
    const auto size = parse_number<std::uint64_t>(bytes);
    const auto value = parse_figure(rate);
    if (!size || !value || !contains(rate, ".") || (value_ && Bytes{*size} < size_)) return false;
    if (value_ && is_latency(*metric_)) return true;
    size_ = {*size};
    value_ = value;
    return true;
  }

  Pieces& pieces_;
  std::optional<Metric> metric_;
  std::optional<double> value_;  ///< a rate at the largest size, or a latency at the smallest
  std::optional<ThreadGroup> scope_;
  Bytes size_;
  std::string name_;
  bool both_ways_ = false;
  bool spans_nodes_ = false;
};

}  // namespace

Format nvshmem_perftest_format() {
  return {"NVSHMEM's perftest", R"((?-i)mype_node: |shmem_((put|get)_bw|\w+_lat))",
          open_reader<NvshmemPerftestReader>, short_patience};
}

}  // namespace gpuvet::importer
