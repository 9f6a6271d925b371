// Compares a GPU with the catalogue's row for its model, and with the model that was ordered.

#include "judge/rules.hpp"
#include "judge/wording.hpp"

namespace gpuvet::judge {
namespace {

using expect::Model;

/// One quantity of which every GPU of a model has the same amount.
struct Feature {
  std::string_view unit;
  double (*of_gpu)(const Gpu&);      ///< 0 for unknown
  double (*of_model)(const Model&);  ///< likewise
  double low_share;                  ///< boards of one model differ by less
  double impossible_share;           ///< no setting or way of sharing leaves so little
};

constexpr std::array features{
    Feature{"SMs", [](const Gpu& gpu) -> double { return gpu.sm_count.value_or(0); },
            [](const Model& model) -> double { return model.sms; }, 0.95, 0.75},
    // ECC and the driver take up to a tenth.
    Feature{"GB of memory",
            [](const Gpu& gpu) { return gpu.memory.value_or(Bytes{}).real() / gib(1).real(); },
            [](const Model& model) -> double { return model.memory_gb; }, 0.8, 0.5},
    Feature{"GB/s at its memory's pins", [](const Gpu& gpu) { return expect::pin_rate(gpu).gbps; },
            [](const Model& model) {
              return model.memory_kind == expect::MemoryKind::hbm ? model.memory_rate.gbps : 0;
            },
            0.85, 0.6},
    Feature{"MHz as its highest clock",
            [](const Gpu& gpu) -> double { return gpu.max_sm_clock_mhz.value_or(0); },
            [](const Model& model) -> double { return model.clock_mhz; }, 0.85, 0.6},
};

/// Whether the process sees only a share of the GPU, which is meant to have less than the whole.
bool is_part(const Machine& machine, const Gpu& gpu) {
  constexpr auto limits =
      names("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "CUDA_MPS_PINNED_DEVICE_MEM_LIMIT",
            "CUDA_DEVICE_MEMORY_LIMIT", "CUDA_DEVICE_MEMORY_LIMIT_0");
  const auto is_set = [&](std::string_view name) {
    return machine.environment.contains(std::string(name));
  };
  return expect::is_mig(gpu) || gpu.virtualisation == Virtualisation::vgpu ||
         std::ranges::any_of(limits, is_set);
}

int most_sms_alike(const Machine& machine, const Gpu& gpu) {
  int most = 0;
  for (const Gpu& other : machine.gpus) {
    if (other.name == gpu.name && other.device_id == gpu.device_id)
      most = std::max(most, other.sm_count.value_or(0));
  }
  return most;
}

struct Lacks {
  std::vector<std::string> phrases;
  bool impossible = false;
};

/// What the GPU has less of than any of the variants has.
Lacks lacks_against(const Gpu& gpu, const expect::Match& match) {
  Lacks lacks;
  for (const Feature& feature : features) {
    const double own = feature.of_gpu(gpu);
    double sold = feature.of_model(*match.model);
    for (const Model* variant : match.others) sold = std::min(sold, feature.of_model(*variant));
    if (own <= 0 || own >= sold * feature.low_share) continue;
    lacks.phrases.push_back(fmt::format("{:.0f} {}, not {:.0f}", own, feature.unit, sold));
    lacks.impossible = lacks.impossible || own < sold * feature.impossible_share;
  }
  return lacks;
}

/// These show a chip that is passed off as another.
void add_signs_of_another_chip(const Gpu& gpu, const Model& model, Lacks& lacks) {
  // CUDA and the catalogue's source differ by up to a factor of two in how they count the cache.
  const double cache = gpu.l2_cache.value_or(Bytes{}).real() / mib(1).real();
  if (cache > 0 && cache < model.l2_mb * 0.45)
    lacks.phrases.push_back(fmt::format("{:.0f} MB of L2 cache, not {:.0f}", cache, model.l2_mb));
  // Some models have boards of a later chip, but none has boards of an earlier one.
  const int capability = expect::architecture_of(model).capability;
  if (const int own = gpu.compute_capability.value_or(capability); own < capability) {
    lacks.phrases.push_back(
        fmt::format("compute capability {:.1f}, not {:.1f}", own / 10.0, capability / 10.0));
  }
}

std::string state_lacks(const Lacks& lacks, const Model& model) {
  return fmt::format("It has less than the {} as it is sold: {}.", model.name,
                     fmt::join(lacks.phrases, "; "));
}

std::optional<Finding> short_of_model(Gpu gpu, const expect::Intent& intent) {
  const auto match = expect::find_model(gpu);
  if (!match) return std::nullopt;
  // Another rule holds the memory to what the --expect file says.
  if (intent.memory_gb) gpu.memory.reset();
  const Lacks lacks = lacks_against(gpu, *match);
  if (lacks.phrases.empty()) return std::nullopt;
  return falling_short({Reference::model, {}, !lacks.impossible || match->model->recalled},
                       {gpu.index}, state_lacks(lacks, *match->model));
}

/// Firmware can be given any name, so the device ID says which model it is, where that is known.
std::optional<Finding> other_than_ordered(const Machine& machine, const Gpu& gpu,
                                          const std::string& name) {
  const auto ordered = expect::find_model(name);
  if (!ordered) return std::nullopt;
  const auto tell = [&](const std::string& fact, const std::vector<Cause>& causes,
                        bool doubtful = false) {
    const std::string evidence = fmt::format("--expect-model asks for {}. {}", quote(name), fact);
    return with_causes(falling_short({Reference::model, {}, doubtful}, {gpu.index}, evidence),
                       causes);
  };
  auto own = expect::find_model(gpu);
  if (!own) own = expect::find_model(gpu.name);
  const auto was_ordered = [&](const Model* model) {
    return model == ordered->model || has(ordered->others, model);
  };
  if (!own || (!was_ordered(own->model) && std::ranges::none_of(own->others, was_ordered))) {
    return tell(fmt::format("Its model is {}.", own ? own->model->name : printable(gpu.name)),
                {advice("other-model", Confidence::confirmed)});
  }
  const bool part = is_part(machine, gpu);
  const std::vector causes =
      part ? std::vector{advice("part-of-a-gpu", Confidence::likely)}
           : std::vector{advice("cut-down-part"), advice("gpu-shared-by-software")};
  // ECC and the driver take up to a tenth of the size on the label.
  const double size = gpu.memory.value_or(Bytes{}).real() / gib(1).real();
  if (size > 0 && size < expect::memory_gb_in(name).value_or(0) * 0.89)
    return tell(fmt::format("It has {:.0f} GB of memory.", size), causes);
  Lacks lacks = lacks_against(gpu, *own);
  add_signs_of_another_chip(gpu, *own->model, lacks);
  if (lacks.phrases.empty() || (part && contains(lower_case(name), "mig"))) return std::nullopt;
  return tell(state_lacks(lacks, *own->model), causes, own->model->recalled && !part);
}

}  // namespace

void find_gpus_not_as_sold(Inquiry& inquiry) {
  for (const Profile* profile : inquiry.checked()) {
    const Gpu& gpu = *profile->gpu;
    if (auto wrong = other_than_ordered(inquiry.machine(), gpu, inquiry.request().expect_model)) {
      inquiry.add(Code::not_as_sold, std::move(*wrong));
      continue;
    }
    if (is_part(inquiry.machine(), gpu)) continue;
    std::optional<Finding> finding = short_of_model(gpu, *profile->intent);
    if (const int most = most_sms_alike(inquiry.machine(), gpu);
        gpu.sm_count.value_or(most) < most) {
      finding =
          falling_short({Reference::siblings}, {gpu.index},
                        fmt::format("It has {} SMs, and another GPU of the same model has {}.",
                                    *gpu.sm_count, most));
    }
    if (!finding) continue;
    inquiry.add(Code::not_as_sold,
                with_causes(*finding, {advice("cut-down-part"), advice("gpu-shared-by-software")}));
  }
}

}  // namespace gpuvet::judge
