#include "expect/arithmetic.hpp"

#include <fmt/format.h>

namespace gpuvet::expect {
namespace {

/// Operations in one SM in one cycle, where a multiply-add is two. 0 is unknown. They are NVIDIA's
/// published dense rates, over the SMs and the boost clock.
struct SmThroughput {
  std::string_view family;
  int fp32;
  int fp64;
  int tensor_16_bits = 0;
  std::string_view instruction = {};  ///< that it takes to reach this tensor rate
};

// Cards with graphics chips are left out: their rates depend on the board, and they never reach the
// clock that they name as their highest.
constexpr auto throughputs = std::to_array<SmThroughput>({
    {"v100", 128, 64},
    {"v100s", 128, 64},
    {"a100", 128, 64, 2048, by_mma_sync},
    {"a800", 128, 64, 2048, by_mma_sync},
    {"a30", 128, 64, 2048, by_mma_sync},
    {"h100", 256, 128, 4096, by_wgmma},
    {"h200", 256, 128, 4096, by_wgmma},
    {"gh200", 256, 128, 4096, by_wgmma},
    {"h800", 256, 0, 4096, by_wgmma},
    {"b200", 256, 0},
    {"gb200", 256, 0},
});

int operations_a_cycle(const SmThroughput& sm, const Measurement& figure) {
  if (figure.metric == Metric::arithmetic) {
    return figure.type == ComputeType::fp32 ? sm.fp32
                                            : (figure.type == ComputeType::fp64 ? sm.fp64 : 0);
  }
  if (figure.variant != sm.instruction) return 0;
  if (figure.type == ComputeType::fp8) return 2 * sm.tensor_16_bits;
  return figure.type == ComputeType::bf16 ? sm.tensor_16_bits : 0;
}

}  // namespace

std::optional<Expectation> arithmetic_rate(const Profile& profile, const Measurement& figure) {
  const Gpu& gpu = *profile.gpu;
  // A virtual GPU takes turns with other guests.
  if (profile.model == nullptr || gpu.virtualisation == Virtualisation::vgpu) return std::nullopt;
  const auto* const sm =
      std::ranges::find(throughputs, profile.model->family, &SmThroughput::family);
  if (sm == throughputs.end()) return std::nullopt;
  const int operations = operations_a_cycle(*sm, figure);

  // Tensor work slows the clock of a sound GPU, and so does the power limit. Nothing else should.
  const bool as_read =
      figure.metric == Metric::tensor || is_power_capped(figure) || !gpu.max_sm_clock_mhz;
  const int clock = (as_read ? figure.sm_clock_mhz : gpu.max_sm_clock_mhz).value_or(0);
  const int sms = gpu.sm_count.value_or(0);
  const Rate peak{1e-6 * sms * operations * clock};
  if (peak.gbps <= 0) return std::nullopt;
  // `mma.sync` also spends cycles on loading its operands.
  const double share = figure.variant == by_mma_sync ? 0.90 : 0.97;
  return Expectation{
      .healthy = peak * share,
      .nominal = peak,
      .wire = Wire::local,
      .basis = fmt::format("{} SMs x {} operations x {} MHz{} x {:.0f}%", sms, operations, clock,
                           as_read ? " as read" : "", share * 100),
      .reference = Reference::model};
}

}  // namespace gpuvet::expect
