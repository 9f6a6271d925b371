// Whether the host gives a job enough cores, memory and limits. A host that is merely modest only
// informs. A floor in the --expect file takes the place of gpuvet's own.

#include "judge/rules.hpp"
#include "judge/setup.hpp"
#include "judge/wording.hpp"

namespace gpuvet::judge {
namespace {

double in_gib(Bytes size) { return size.real() / gib(1).real(); }

/// Each GPU's process keeps one core busy with launching kernels, and another with NCCL's proxy or
/// with pinning memory. What loads the data gets the rest.
constexpr double fewest_cores = 3;
constexpr double usual_cores = 4;
/// Weights pass through the host on their way to and from a GPU. No job needs more than this there
/// to load them piece by piece.
constexpr double ample_gib = 32;
/// The kernel and the firmware keep a few percent of the memory that a host is sold with.
constexpr double share_of_label = 0.95;

struct Amount {
  double has;
  std::optional<int> floor;  ///< of the --expect file
  double warns_under;
  double informs_under;
  double least_share = 1;  ///< of the floor
  bool chosen_by_job = false;
};

/// Empty when there is enough.
std::optional<Finding> too_little(const Amount& amount, const std::string& fact) {
  if (amount.floor) {
    if (amount.has >= *amount.floor * amount.least_share) return std::nullopt;
    return falling_short({Reference::expect}, {},
                         fmt::format("{} The --expect file asks for {}.", fact, *amount.floor));
  }
  if (amount.has >= amount.informs_under) return std::nullopt;
  const bool warns = amount.has < amount.warns_under && !amount.chosen_by_job;
  return Finding{.severity = warns ? Severity::warn : Severity::info, .evidence = fact};
}

Cause small_host_cause(const Inquiry& inquiry, const HostResources& host, bool limited) {
  if (limited && host.in_slurm_job) return advice("job-asks-for-little", Confidence::confirmed);
  if (limited)
    return or_ask_the_provider(inquiry, advice("control-group-small", Confidence::confirmed));
  return inquiry.may_be_rented() ? advice("instance-small", Confidence::confirmed)
                                 : advice("host-small", Confidence::confirmed);
}

void judge_cores_and_memory(Inquiry& inquiry, const HostResources& host) {
  const std::vector<Gpu>& gpus = inquiry.machine().gpus;
  if (gpus.empty()) return;
  const auto count = static_cast<double>(gpus.size());
  const expect::HostFloors& floors = inquiry.overrides().host;
  const auto judge = [&](Amount amount, bool limited, const std::string& fact) {
    amount.chosen_by_job = limited && host.in_slurm_job;
    if (const auto finding = too_little(amount, fact))
      inquiry.add(Code::host_starved,
                  with_causes(*finding, {small_host_cause(inquiry, host, limited)}));
  };
  if (host.cpus) {
    const double each = *host.cpus / count;
    const bool limited = *host.cpus < host.all_cpus.value_or(0);
    judge(
        {each, floors.cores_per_gpu, fewest_cores, usual_cores}, limited,
        fmt::format("A job has {:.3g} cores for each GPU{}.", each,
                    limited ? fmt::format(", though the host has {} in all", *host.all_cpus) : ""));
  }
  if (host.memory) {
    const double each = in_gib(*host.memory) / count;
    const double own = in_gib(gpus.front().memory.value_or(Bytes{}));
    const bool limited = host.memory < host.all_memory;
    judge({each, floors.host_gb_per_gpu, std::min(own / 2, ample_gib),
           std::min(own * 0.9, 2 * ample_gib), share_of_label},
          limited,
          fmt::format(
              "A job has {:.1f} GiB of host memory for each GPU of {:.0f} GiB{}.", each, own,
              limited
                  ? fmt::format(", though the host has {:.0f} GiB in all", in_gib(*host.all_memory))
                  : ""));
  }
}

void judge_limits(Inquiry& inquiry, const HostResources& host) {
  const Machine& machine = inquiry.machine();
  const expect::HostFloors& floors = inquiry.overrides().host;
  const auto judge = [&](Code code, const Amount& amount, const std::string& fact,
                         const Cause& cause) {
    if (const auto finding = too_little(amount, fact))
      inquiry.add(code, with_causes(*finding, {or_ask_the_provider(inquiry, cause)}));
  };
  // NCCL's check warns where NCCL needs more.
  if (machine.shm_free && (floors.shm_gb || !inquiry.found(Code::host_shm_small))) {
    judge(Code::host_shm_small, {in_gib(*machine.shm_free), floors.shm_gb, 0, 0.9, share_of_label},
          fmt::format("/dev/shm has {} free.", to_string(machine.shm_free->rounded_down(mib(1)))),
          advice("shm-small-for-loaders", Confidence::confirmed));
  }
  if (host.locked_memory) {
    // Only RDMA is held to this limit. CUDA's pinned memory is not.
    const double needed = active_network_ports(machine.nics).empty() ? 0 : 1;
    judge(Code::host_limit_low, {in_gib(*host.locked_memory), floors.locked_memory_gb, 0, needed},
          fmt::format("A process may lock {} of memory.", to_string(*host.locked_memory)),
          advice("locked-memory-low", Confidence::confirmed));
  }
  if (host.open_files) {
    // Linux starts a process with a soft limit of 1,024 and a hard one of 4,096.
    judge(Code::host_limit_low,
          {static_cast<double>(*host.open_files), floors.open_files, 1024, 4096},
          fmt::format("A process may have {} files open.", *host.open_files),
          advice("open-files-low", Confidence::confirmed));
  }
}

void note_demand(Inquiry& inquiry, const HostResources& host) {
  if (const auto sign = sign_of_busy_host(inquiry)) {
    inquiry.add(
        Code::host_busy,
        with_causes({.evidence = *sign},
                    {or_ask_the_provider(inquiry, advice("host-busy", Confidence::confirmed))}));
  }
  // The kernel's log says when, and this count does not.
  if (host.oom_kills > 0U && !inquiry.machine().kernel_log_end) {
    inquiry.add(
        Code::host_memory,
        with_causes({.evidence = fmt::format(
                         "The kernel has killed {} of this control group for memory.",
                         *host.oom_kills == 1 ? "a process"
                                              : fmt::format("{} processes", *host.oom_kills))},
                    {advice("host-out-of-memory", Confidence::confirmed)}));
  }
}

}  // namespace

void find_small_host(Inquiry& inquiry) {
  const auto& host = inquiry.machine().resources;
  if (!host) return;
  judge_cores_and_memory(inquiry, *host);
  judge_limits(inquiry, *host);
  note_demand(inquiry, *host);
}

void sum_up_host(Inquiry& inquiry) {
  const Machine& machine = inquiry.machine();
  const auto is_found = [&](Code code) { return inquiry.warned(code); };
  if (!machine.resources || std::ranges::any_of(host_codes, is_found)) return;
  const HostResources& host = *machine.resources;
  std::vector<std::string> facts;
  if (host.cpus)
    facts.push_back(fmt::format("{:.4g} core{}", *host.cpus, *host.cpus == 1 ? "" : "s"));
  if (host.memory) facts.push_back(fmt::format("{:.0f} GiB of memory", in_gib(*host.memory)));
  for (const Mount& mount : host.mounts) {
    if (mount.use == MountUse::working && mount.free)
      facts.push_back(fmt::format("{:.0f} GiB free in the working folder", in_gib(*mount.free)));
  }
  inquiry.prove({Check::host,
                 {},
                 facts.empty() ? "no fault shown" : fmt::format("{}", fmt::join(facts, ", "))});
}

}  // namespace gpuvet::judge
