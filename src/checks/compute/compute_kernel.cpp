#include "checks/compute/compute_kernel.hpp"

#include <cstring>
#include <numeric>

namespace gpuvet::checks {
namespace {

using namespace measure;
using namespace kernels;

Bytes size_of_results(std::size_t blocks, std::size_t rows) {
  return Bytes{sizeof(ComputeTotals)} + word_size * blocks * (1 + rows);
}

}  // namespace

bool ComputeResults::ran() const {
  return totals.receipt == receipt_for({args.seed, Fill::bits, 0});
}

Variant ComputeResults::instruction() const {
  return totals.instruction == TensorInstruction::wgmma ? Variant::by_wgmma : Variant::by_mma_sync;
}

std::set<int> ComputeResults::whole_sms() const {
  std::set<int> sms;
  for (std::size_t block = 0; block < blocks; ++block) {
    if ((words[block] & all_quarters) == all_quarters) sms.insert(sm_of(block));
  }
  return sms;
}

std::span<const Word> ComputeResults::signatures(Word row) const {
  return std::span(words).subspan((1 + row) * blocks, blocks);
}

Seconds ComputeResults::time_of(std::size_t slice) const {
  const auto all = static_cast<double>(std::max<Count>(totals.nanoseconds[slice], 1));
  return Seconds{all / 1e9 / static_cast<double>(blocks)};
}

double ComputeResults::clock_mhz() const {
  const double nanoseconds =
      std::accumulate(totals.nanoseconds, totals.nanoseconds + args.slice_count, 0.0);
  return static_cast<double>(totals.cycles) / std::max(nanoseconds, 1.0) * 1000;
}

ComputeKernel::ComputeKernel(StepContext& context)
    : context_(context),
      device_(context.device()),
      blocks_(static_cast<std::size_t>(device_.facts().sm_count.value_or(1))),
      shared_(device_.allow_all_shared_memory(ComputeArgs::kernel)),
      results_size_(size_of_results(blocks_, units().size()).rounded_up(cell_size)),
      memory_size_(results_size_ * 2 +
                   context.worker.machine.scaled(word_size * scatter_words * blocks_)),
      memory_(device_.context().allocate(memory_size_)) {
  if (!memory_) throw NoRoom(device_.gpu(), Place::gpu, memory_size_);
}

std::vector<Unit> ComputeKernel::units() const {
  std::vector<Unit> units;
  for (const UnitRow& row : unit_rows) {
    if (row.least_capability <= device_.facts().compute_capability.value_or(0))
      units.push_back(row.id);
  }
  return units;
}

ComputeArgs ComputeKernel::arguments(std::span<const Slice> slices, Word number) const {
  const Step& step = context_.step();
  const Word of_step = scramble(static_cast<Word>(step.run), static_cast<Word>(step.metric),
                                context_.worker.common_seed);
  ComputeArgs args{.results = memory_.get() + number % 2 * results_size_.count,
                   .scratch = memory_.get() + 2 * results_size_.count,
                   .seed = scramble(number, 0, of_step),
                   .shared_words = static_cast<Word>(shared_.count / word_size.count)};
  std::map<Unit, Word> rows;
  for (Slice slice : slices) {
    slice.row = rows.emplace(slice.unit, static_cast<Word>(rows.size())).first->second;
    if (args.slice_count == most_slices) throw std::logic_error("too many slices for one launch");
    args.slices[args.slice_count++] = slice;
  }
  return args;
}

Region ComputeKernel::results_of(const ComputeArgs& args) const {
  Word rows = 0;
  for (const Slice& slice : std::span(args.slices, args.slice_count))
    rows = std::max(rows, slice.row + 1);
  return {&device_, args.results, nullptr, size_of_results(blocks_, rows)};
}

void ComputeKernel::queue(cu::Stream stream, const ComputeArgs& args) {
  device_.clear(results_of(args), stream);
  device_.launch(stream, {static_cast<std::uint32_t>(blocks_)}, {ComputeArgs::most_threads}, args,
                 shared_);
}

ComputeResults ComputeKernel::read(const ComputeArgs& args) {
  ComputeResults results{args, {}, blocks_, device_.download<Word>(results_of(args))};
  std::memcpy(&results.totals, results.words.data(), sizeof(ComputeTotals));
  results.words.erase(results.words.begin(),
                      results.words.begin() + sizeof(ComputeTotals) / sizeof(Word));
  return results;
}

ComputeResults ComputeKernel::run(const ComputeArgs& args) {
  queue(device_.main(), args);
  return read(args);
}

Word steps_to_fill(Seconds wanted, Word steps, Seconds taken) {
  // The time of a very short launch is a poor guide.
  constexpr double most_growth = 128;
  return static_cast<Word>(std::clamp(steps * std::min(wanted / taken, most_growth), 1.0, 1e8));
}

}  // namespace gpuvet::checks
