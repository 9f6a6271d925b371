#include "judge/rules.hpp"
#include "judge/wording.hpp"

namespace gpuvet::judge {
namespace {

struct FullPower {
  Reference reference;
  double watts;
  std::string_view source;
};

/// The first reference that the limit is under.
std::optional<FullPower> power_missed(const Machine& machine, const Profile& profile,
                                      double limit) {
  constexpr double rounding = 0.98;
  if (const auto meant = profile.intent->power_limit_w) {
    if (limit >= *meant * rounding) return std::nullopt;
    return FullPower{Reference::expect, static_cast<double>(*meant), "the --expect file asks for"};
  }
  const double own = profile.gpu->default_power_limit_w.value_or(0);
  if (limit < own * rounding) return FullPower{Reference::model, own, "its default is"};
  // Builders choose their own default, within what the model allows, and cards differ by maker.
  constexpr double lowest_default = 0.8;
  if (!profile.is_module()) return std::nullopt;
  const double sold = profile.model->power_w;
  if (limit < sold * lowest_default)
    return FullPower{Reference::model, sold, "the model is sold with"};
  for (const Gpu& other : machine.gpus) {
    const double theirs = other.name == profile.gpu->name ? other.power_limit_w.value_or(0) : 0;
    if (limit < theirs * expect::steady_pass_share)
      return FullPower{Reference::siblings, theirs, "another GPU of its model has"};
  }
  return std::nullopt;
}

}  // namespace

void find_power_limits(Inquiry& inquiry) {
  for (const Profile* profile : inquiry.checked()) {
    const Gpu& gpu = *profile->gpu;
    const double limit = gpu.power_limit_w.value_or(0);
    const auto full = limit > 0 ? power_missed(inquiry.machine(), *profile, limit) : std::nullopt;
    if (!full) continue;
    const std::string evidence =
        fmt::format("Its power limit is {:.0f} W; {} {:.0f} W.", limit, full->source, full->watts);
    const Cause cause = inquiry.in_virtual_machine() || inquiry.machine().container == true
                            ? advice("power-limit-lowered-by-provider", Confidence::confirmed)
                            : advice("power-limit-lowered", Confidence::confirmed,
                                     {{"watts", fmt::format("{:.0f}", full->watts)}});
    inquiry.add(
        Code::power_limited,
        with_causes(falling_short({full->reference, {}, true}, {gpu.index}, evidence), {cause}));
  }
}

}  // namespace gpuvet::judge
