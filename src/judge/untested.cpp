#include "judge/conclusion.hpp"
#include "judge/wording.hpp"

namespace gpuvet::judge {
namespace {

std::set<Check> checks_shown(const Observations& seen) {
  std::set<Check> shown;
  for (const Measurement& figure : seen.measurements) shown.insert(check_of(figure.metric));
  for (const Proof& proof : seen.proofs) shown.insert(proof.check);
  for (const Defect& defect : seen.defects) shown.insert(defect.check);
  if (!seen.greetings.empty()) shown.insert(Check::launch);
  if (!seen.sums.empty()) shown.insert(Check::vecadd);
  return shown;
}

/// What a run left out of the checks that it made.
void list_left_out(const Inquiry& inquiry, std::vector<std::string>& untested) {
  if (inquiry.request().command != Command::check) return;
  const Machine& machine = inquiry.machine();
  std::vector<int> unasked;
  for (const Gpu& gpu : machine.gpus) {
    if (!has(inquiry.request().devices, gpu.index)) unasked.push_back(gpu.index);
  }
  if (!unasked.empty()) untested.push_back(name_gpus(unasked));
  if (std::ranges::any_of(machine.unseen, is_hidden))
    untested.emplace_back("GPUs that CUDA_VISIBLE_DEVICES, a container or another driver hides");

  std::set<std::vector<int>> pairs;
  bool sampled = false;
  for (const Measurement& figure : inquiry.seen().measurements) {
    if (check_of(figure.metric) == Check::peer && is_pair(figure.gpus)) pairs.insert(figure.gpus);
    sampled = sampled || figure.coverage.value_or(1) < 0.5;
  }
  const std::size_t gpus = inquiry.checked().size();
  if (sampled) untested.emplace_back("most of GPU memory");
  if (!pairs.empty() && pairs.size() < gpus * (gpus - 1)) {
    untested.push_back(fmt::format("{} of the {} pairs of GPUs", gpus * (gpus - 1) - pairs.size(),
                                   gpus * (gpus - 1)));
  }
}

}  // namespace

std::vector<std::string> list_untested(const Inquiry& inquiry) {
  const std::set<Check> shown = checks_shown(inquiry.seen());
  const auto& gpus = inquiry.checked();
  const auto none_has = [&](auto fact) { return std::none_of(gpus.begin(), gpus.end(), fact); };
  const bool link_unseen = none_has([](const Profile* profile) {
    return profile->sight == expect::LinkSight::awake || !profile->hosted_on_pcie();
  });
  const bool health_unseen =
      none_has([](const Profile* profile) { return profile->gpu->state.slowdowns.has_value(); });
  const bool lone_gpu = !inquiry.imported() && inquiry.machine().gpus.size() == 1;

  std::vector<std::string> untested;
  const auto list_if = [&](bool lacking, const char* what) {
    if (lacking) untested.emplace_back(what);
  };
  list_if(!inquiry.machine().simulation.empty(), "any real hardware");
  list_left_out(inquiry, untested);
  list_if(!shows_checked_data(inquiry.seen()) && inquiry.seen().defects.empty(),
          "whether data arrives intact");
  list_if(!shown.contains(Check::launch) && !shown.contains(Check::vecadd), "computation");
  list_if(!shown.contains(Check::memory), "GPU memory");
  list_if(!shown.contains(Check::host_link), "copies to and from the host");
  list_if(!shown.contains(Check::peer) || lone_gpu, "copies between GPUs");
  list_if(!shown.contains(Check::pes) && !inquiry.imported(), "NVSHMEM");
  list_if(link_unseen, "the PCIe link's state under load");
  list_if(health_unseen, "throttling and error counters");
  const auto& states = inquiry.seen().states;
  const bool burnt = std::any_of(states.begin(), states.end(), [](const GpuState& state) {
    return state.moment == Moment::tensor_load;
  });
  list_if(!burnt, "tensor cores");
  list_if(!burnt, "heat and power under sustained load");
  untested.emplace_back("the network");
  return untested;
}

}  // namespace gpuvet::judge
