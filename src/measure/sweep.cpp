#include "measure/sweep.hpp"

namespace gpuvet::measure {
bool shares_memory(const GpuContext& device) { return device.facts().integrated.value_or(false); }

Claim claim_memory(StepContext& context) {
  GpuContext& device = context.device();
  const Bytes free = device.context().free_memory() + device.held(Place::gpu).size;
  Bytes wanted = free.share(shares_memory(device) ? 0.25 : 0.97);
  if (context.step().bytes != Bytes{}) wanted = std::min(wanted, context.step().bytes);
  const Bytes page = std::max(context.scaled(mib(2)), cell_size);
  Claim claim;
  // Freeing the other checks' buffers would have the driver wipe them during the sweep.
  if (const Region held = device.held(Place::gpu); held.size >= page && held.size <= wanted) {
    claim.regions.push_back(held);
    claim.size = held.size;
  }
  // Each piece is checked twice.
  for (Bytes most = context.scaled(PatternCheck::piece_size);
       claim.regions.size() < PatternCheck::most_pieces / 2;) {
    const Bytes size = std::min(most, wanted - claim.size).rounded_down(page);
    if (size < page) break;
    if (auto memory = device.context().allocate(size)) {
      claim.regions.push_back({&device, memory.get(), nullptr, size});
      claim.owners.push_back(std::move(memory));
      claim.size = claim.size + size;
    } else {
      most = size / 2;
    }
  }
  if (claim.regions.empty()) throw NoRoom(device.gpu(), Place::gpu, std::max(wanted, page));
  claim.coverage = claim.size.real() / free.real();
  return claim;
}

void write_pass(PatternCheck& /*unused*/, const Region& region, kernels::Pattern pattern) {
  fill(region, pattern);
}

void read_pass(PatternCheck& pattern_check, const Region& region, kernels::Pattern pattern) {
  pattern_check.expect(region, pattern);
}

void queue_pass(const Claim& claim, PatternCheck& pattern_check, kernels::Pattern pattern,
                const Pass& pass, bool backwards) {
  std::vector<std::pair<Region, kernels::Pattern>> parts;
  for (const Region& region : claim.regions) {
    parts.emplace_back(region, pattern);
    pattern.first += region.words();
  }
  if (backwards) std::reverse(parts.begin(), parts.end());
  for (const auto& [region, part] : parts) pass(pattern_check, region, part);
}

std::optional<Seconds> time_passes(StepContext& context, const Claim& claim,
                                   const std::function<void(PatternCheck&)>& queue) {
  GpuContext& device = context.device();
  PatternCheck pattern_check(device);
  const std::array work{Timed{main_queue(device), [&] { queue(pattern_check); }}};
  const Seconds time = context.timer.time(work).all;
  auto wrong = pattern_check.collect();
  if (!wrong) return time;
  wrong->words = claim.size.count / word_size.count;
  const bool bad_words = wrong->bad_words > 0;
  context.report(std::move(*wrong), context.step().gpus, {});
  if (bad_words) context.seen.defects.back().bad_memory = device.gpu();
  return std::nullopt;
}

void file_rate(StepContext& context, const Claim& claim, const Samples& samples) {
  Measurement measurement = context.measurement();
  measurement.bytes = claim.size;
  measurement.coverage = claim.coverage;
  samples.summarise(measurement);
  context.seen.measurements.push_back(measurement);
}

}  // namespace gpuvet::measure
