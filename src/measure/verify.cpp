#include "measure/verify.hpp"

#include "kernels/host_pattern.hpp"
#include "measure/copy.hpp"

namespace gpuvet::measure {
namespace {

using kernels::Pattern;

template <class Body>
void for_each_piece(const Region& region, Pattern pattern, Body body) {
  for (Bytes done; done < region.size; done = done + PatternCheck::piece_size) {
    const Region piece = region.slice(done, std::min(PatternCheck::piece_size, region.size - done));
    body(piece, pattern);
    pattern.first += piece.words();
  }
}

std::span<kernels::Word> words_of(const Region& region) {
  return {reinterpret_cast<kernels::Word*>(region.host), region.words()};
}

void add_tally(Defect& defect, const kernels::Tally& tally, kernels::Count words, Pattern pattern) {
  defect.words += words;
  if (tally.receipt != kernels::receipt_for(pattern)) {
    defect.detail = "the kernel that checks the data did not run, or its answer was lost";
    return;
  }
  defect.bad_words += tally.bad_words;
  for (const kernels::Count key : tally.keys) {
    if (key == 0 || defect.first.size() == kernels::mismatches_kept) break;
    defect.first.push_back(
        {word_size * (pattern.first + (~key >> 32U)), static_cast<std::uint32_t>(~key)});
  }
}

std::optional<Defect> if_wrong(const Defect& defect) {
  if (defect.bad_words == 0 && defect.detail.empty()) return std::nullopt;
  return defect;
}

}  // namespace

void fill(const Region& region, Pattern pattern) {
  if (region.on_host()) {
    kernels::fill_on_host(words_of(region), pattern);
    return;
  }
  launch_cells(main_queue(*region.owner), {},
               kernels::FillArgs{region.address, region.words(), pattern});
}

PatternCheck::PatternCheck(GpuContext& device) : device_(device) { device.clear(device.scratch()); }

void PatternCheck::expect_by(const std::function<void(cu::Address)>& launch, kernels::Count words,
                             Pattern pattern) {
  if (pieces_.size() == most_pieces) throw std::length_error("too many regions in one inspection");
  launch(device_.scratch().address + pieces_.size() * sizeof(kernels::Tally));
  pieces_.push_back({words, pattern});
}

void PatternCheck::expect(const Region& region, Pattern pattern) {
  constexpr Shape block{256};
  constexpr kernels::Count per_block = block.volume() * kernels::cell_words * kernels::verify_cells;
  for_each_piece(region, pattern, [&](const Region& piece, Pattern part) {
    const auto launch = [&](cu::Address tally) {
      device_.launch(device_.main(), grid_for(piece.words(), per_block), block,
                     kernels::VerifyArgs{piece.address, piece.words(), part, tally});
    };
    expect_by(launch, piece.words(), part);
  });
}

std::optional<Defect> PatternCheck::collect() {
  const auto tallies = device_.download<kernels::Tally>(
      device_.scratch().slice({}, {pieces_.size() * sizeof(kernels::Tally)}));
  Defect defect;
  for (std::size_t i = 0; i < pieces_.size(); ++i) {
    add_tally(defect, tallies[i], pieces_[i].words, pieces_[i].pattern);
  }
  return if_wrong(defect);
}

std::optional<Defect> verify(std::span<const kernels::Word> words, Pattern pattern) {
  Defect defect;
  while (!words.empty()) {
    const auto piece = words.first(
        std::min<std::size_t>(words.size(), PatternCheck::piece_size.count / word_size.count));
    add_tally(defect, kernels::verify_on_host(piece, pattern), piece.size(), pattern);
    pattern.first += piece.size();
    words = words.subspan(piece.size());
  }
  return if_wrong(defect);
}

std::optional<Defect> verify(const Region& region, Pattern pattern) {
  if (region.on_host()) return verify(words_of(region), pattern);
  PatternCheck pattern_check(*region.owner);
  pattern_check.expect(region, pattern);
  return pattern_check.collect();
}

std::optional<int> find_bad_memory(std::span<const Region> regions, kernels::Word seed) {
  for (const kernels::Fill kind : {kernels::Fill::bits, kernels::Fill::inverse}) {
    // All are written before any is read, since two regions can share a cell.
    for (const bool reading : {false, true}) {
      Pattern pattern{seed, kind, 0};
      for (const Region& region : regions) {
        if (region.on_host()) continue;
        if (!reading) {
          fill(region, pattern);
        } else if (const auto wrong = verify(region, pattern); wrong && wrong->bad_words > 0) {
          return region.owner->gpu();
        }
        pattern.first += region.size.rounded_up(cell_size).count / word_size.count;
      }
    }
  }
  return std::nullopt;
}

}  // namespace gpuvet::measure
