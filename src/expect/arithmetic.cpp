#include "expect/arithmetic.hpp"

#include <fmt/format.h>

#include "expect/policy.hpp"

namespace gpuvet::expect {
namespace {

int operations_a_cycle(const Architecture& sm, const Measurement& figure) {
  if (figure.metric == Metric::arithmetic) {
    return figure.type == ComputeType::fp32 ? sm.fp32
                                            : (figure.type == ComputeType::fp64 ? sm.fp64 : 0);
  }
  const bool fp8 = figure.type == ComputeType::fp8;
  if (figure.variant == sm.instruction) return fp8 ? sm.fp8 : sm.tensor_16_bits;
  return figure.variant == Variant::by_mma_sync && !fp8 ? sm.by_mma_sync : 0;
}

/// The least clock at which a healthy GPU runs this work. Empty where any clock can be right.
std::optional<int> least_clock(const Profile& profile, const Architecture& sm,
                               const Measurement& figure) {
  // Tensor work slows the clock of a healthy GPU, and so does the power limit. Nothing else should.
  if (figure.metric == Metric::tensor || is_power_capped(figure)) return std::nullopt;
  if (!sm.graphics) return profile.full_clock_mhz();
  // A laptop's clock follows the power that its maker gave it, so its row has no boost clock. And a
  // professional board may be at its power limit where the driver does not say so.
  const int boost = profile.model->boost_mhz;
  if (boost == 0 || (!figure.slowdowns && !profile.is_geforce())) return std::nullopt;
  const int least = std::min(boost, profile.full_clock_mhz().value_or(boost));
  return figure.sm_clock_mhz >= least ? std::nullopt : std::optional(least);
}

Expectation share_of_peak(int sms, int operations, int clock_mhz, std::string_view remark,
                          double share) {
  const Rate peak{1e-6 * sms * operations * clock_mhz};
  return {.healthy = peak * share,
          .nominal = peak,
          .wire = Wire::local,
          .basis = fmt::format("{} SMs x {} operations x {} MHz{} x {:.0f}%", sms, operations,
                               clock_mhz, remark, share * 100),
          .reference = Reference::model};
}

Expectation own_kernel_rate(const Profile& profile, const Architecture& sm,
                            const Measurement& figure) {
  const std::optional<int> least = least_clock(profile, sm, figure);
  const int clock = least.value_or(figure.sm_clock_mhz.value_or(0));
  // `mma.sync` also spends cycles on loading its operands.
  const double share = figure.variant == Variant::by_mma_sync ? 0.90 : 0.97;
  return share_of_peak(profile.gpu->sm_count.value_or(0), operations_a_cycle(sm, figure), clock,
                       least ? "" : " as read", share);
}

/// A typed figure is that of a library's matrix product, in a type that the user does not name.
/// cuBLAS sustains about 65% of an H100's peak at its highest clock, and 60% in FP8. The share for
/// cards, which have half the power, is an estimate. On a graphics chip it differs too much from
/// board to board.
std::vector<Expectation> library_rates(const Profile& profile, const Architecture& sm,
                                       Metric metric) {
  if (sm.graphics) return {};
  const double share = profile.is_module() ? 0.65 : 0.5;
  const int clock = profile.full_clock_mhz().value_or(profile.model->clock_mhz);
  const auto in_type = [&](int operations, std::string_view type, double of_peak) {
    Expectation rate = share_of_peak(profile.gpu->sm_count.value_or(profile.model->sms), operations,
                                     clock, "", of_peak);
    rate.basis += fmt::format(" for a library in {}", type);
    return rate;
  };
  if (metric == Metric::arithmetic) return {in_type(sm.fp32, "fp32", share)};
  return {in_type(sm.tensor_16_bits, sm.capability < 80 ? "fp16" : "bf16", share),
          in_type(sm.fp8, "fp8", share - 0.05)};
}

const Architecture* throughput_of(const Profile& profile) {
  // A virtual GPU takes turns with other virtual machines.
  if (profile.model == nullptr || profile.gpu->virtualisation == Virtualisation::vgpu)
    return nullptr;
  return &architecture_of(*profile.model);
}

}  // namespace

std::vector<Expectation> arithmetic_rates(const Profile& profile, const Measurement& figure) {
  const Architecture* sm = throughput_of(profile);
  if (sm == nullptr) return {};
  std::vector<Expectation> rates = figure.type ? std::vector{own_kernel_rate(profile, *sm, figure)}
                                               : library_rates(profile, *sm, figure.metric);
  std::erase_if(rates, [](const Expectation& rate) { return rate.nominal.gbps <= 0; });
  return rates;
}

bool is_arithmetic_known_closely(const Profile& profile, const Measurement& figure) {
  const Architecture* sm = throughput_of(profile);
  if (sm == nullptr || !figure.type || !sm->tried || !profile.is_module()) return false;
  // The driver gives no sign of `nvidia-smi -lgc`. But a locked clock is as low at other times.
  const int clock = figure.sm_clock_mhz.value_or(0);
  const bool may_be_locked = clock < profile.full_clock_mhz().value_or(0) * steady_fail_share &&
                             profile.highest_clock_seen_mhz * steady_fail_share < clock;
  return !may_be_locked;
}

}  // namespace gpuvet::expect
