// nvidia-smi nvlink -s. Its GPU lines are those of nvidia-smi -L, which so names GPUs too.

#include "import/formats.hpp"
#include "import/text/words.hpp"

namespace gpuvet::importer {
namespace {

class SmiNvlinkReader {
 public:
  explicit SmiNvlinkReader(Pieces& pieces) : pieces_(pieces) {}

  void read(std::string_view line) {
    std::string_view rest = line;
    if (const auto listed = take(rest, "GPU ") ? parse_listed_gpu(rest) : std::nullopt) {
      read_gpu(*listed, line);
    } else if (open_ != nullptr && take(line, "Link ")) {
      read_link(line);
    } else if (open_ != nullptr &&
               contains(lower_case(line.substr(0, 200)), "all links are inactive")) {
      open_->nvlinks.emplace();
    }
  }

  void finish() {
    if (open_ != nullptr && (torn_ || lacks_links(*open_))) {
      open_->nvlinks.reset();
      piece_.mark_cut(Check::peer, "in its last GPU");
    }
    if (open_ != nullptr) pieces_.add(std::move(piece_));
    piece_ = {tool, Numbering::smi};
    open_ = nullptr;
    torn_ = false;
  }

 private:
  static constexpr const char* tool = "nvidia-smi nvlink -s";

  void read_gpu(const ListedGpu& listed, std::string_view line) {
    if (!contains(line, "(UUID: ")) return;
    if (piece_.gpus.contains(listed.index)) finish();
    open_ = &piece_.gpu(listed.index);
    open_->name = listed.name;
    open_->uuid = after(listed.detail, "UUID: ");
    torn_ = false;
  }

  void read_link(std::string_view line) {
    const auto index = parse_index(take_until(line, ":"));
    if (!index) return;
    line = trim(line);
    const bool inactive = line == "<inactive>";
    const auto rate = parse_figure(take_word(line));
    // The error counters and the capabilities are listed by link too, in longer lines.
    torn_ = !inactive && line != "GB/s" && std::string_view("GB/s").starts_with(line);
    if (!inactive && (!rate || line != "GB/s")) return;
    if (!open_->nvlinks) open_->nvlinks.emplace();
    if (!open_->nvlinks->empty() && *index <= open_->nvlinks->back().index) return;
    NvLink& link = open_->nvlinks->emplace_back();
    link.index = *index;
    link.active = !inactive && *rate > 0;
    if (link.active) link.rate = Rate{*rate};
  }

  /// Links that are down are listed too, so a list that is short was cut.
  bool lacks_links(const Gpu& last) const {
    if (last.nvlinks && last.nvlinks->empty()) return false;
    const std::size_t listed = last.nvlinks ? last.nvlinks->size() : 0;
    const bool shorter =
        std::any_of(piece_.gpus.begin(), piece_.gpus.end(), [&](const auto& entry) {
          const Gpu& other = entry.second;
          return other.name == last.name && other.nvlinks && other.nvlinks->size() > listed;
        });
    constexpr std::array<std::size_t, 8> as_built{0, 1, 2, 4, 6, 8, 12, 18};
    return shorter ||
           (piece_.gpus.size() == 1 && listed < as_built.back() && !has(as_built, listed));
  }

  Pieces& pieces_;
  Piece piece_{tool, Numbering::smi};
  Gpu* open_ = nullptr;
  bool torn_ = false;  ///< the last link's line stops short
};

}  // namespace

void read_smi_nvlink(std::string_view lines, Pieces& pieces) {
  SmiNvlinkReader reader(pieces);
  while (!lines.empty()) reader.read(take_line(lines));
  reader.finish();
}

}  // namespace gpuvet::importer
