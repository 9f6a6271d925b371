#include "fleet/recheck.hpp"

#include "model/values/text.hpp"

#include <set>

namespace gpuvet::fleet {
namespace {

/// In an incomplete report, these say why the run could not finish.
constexpr std::array obstacle_codes{
    Code::gpu_busy,       Code::out_of_memory,  Code::unsupported,     Code::no_kernel_image,
    Code::internal_error, Code::worker_crashed, Code::not_as_expected, Code::pe_failed,
    Code::nccl_failed,    Code::rdma_failed};

/// On one node, --across sends NCCL's traffic out through the adapters, and can find these there.
constexpr std::array nccl_codes{Code::nccl_failed, Code::nccl_data_corrupt,
                                Code::nccl_wrong_transport, Code::no_gpu_direct};

bool took_across(const Report& report) {
  const bool by_network = std::ranges::any_of(report.seen.nccl, &NcclSetup::by_network);
  return std::ranges::any_of(faults_of(report), [&](const Finding* fault) {
    return row_of(fault->code).component == Component::network ||
           (by_network && has(nccl_codes, fault->code));
  });
}

bool took_expect_file(const Report& report) {
  // The file's number of GPUs counts as --expect-gpus, unless that option gave a lower one.
  const auto count = report.request.expect_keys.find("/gpu_count");
  const bool asked_for_more =
      count != report.request.expect_keys.end() && count->second > report.request.expect_gpus;
  return std::ranges::any_of(report.findings, [&](const Finding& each) {
    return each.reference == Reference::expect &&
           (each.code != Code::gpu_missing || asked_for_more);
  });
}

/// Whether that check gave wrong data, did not finish, or was too slow.
bool went_wrong(const Report& report, Check check) {
  const Observations& seen = report.seen;
  const auto too_slow = [&](const Measurement& figure) {
    return check_of(figure.metric) == check && is_odd(figure);
  };
  const auto of_adapter = [](const Finding* fault) {
    return row_of(fault->code).component == Component::adapter;
  };
  const auto lacks_gpu_direct = [](const Finding* fault) {
    return fault->code == Code::no_gpu_direct;
  };
  return (check == Check::nic && std::ranges::any_of(faults_of(report), of_adapter)) ||
         (check == Check::rdma && std::ranges::any_of(faults_of(report), lacks_gpu_direct)) ||
         std::ranges::count(seen.defects, check, &Defect::check) > 0 ||
         std::ranges::count(seen.failures, check, &Failure::check) > 0 ||
         std::ranges::any_of(seen.measurements, too_slow);
}

bool counts_as_many_gpus(const Report& later, const Report& earlier) {
  const std::optional<int> now = later.request.expect_gpus;
  const std::optional<int> then = earlier.request.expect_gpus;
  const auto on_the_bus = [](const Machine& machine) {
    return machine.gpus.size() + machine.unseen.size();
  };
  return (now && now >= then) || (std::ssize(later.machine.gpus) >= then.value_or(0) &&
                                  on_the_bus(later.machine) >= on_the_bus(earlier.machine));
}

bool skips_what_went_wrong(const Report& later, const Report& earlier) {
  return std::ranges::any_of(later.seen.skipped, [&](const Skip& skip) {
    const auto same = [&](const Skip& old) {
      return old.check == skip.check && old.reason == skip.reason && old.gpus == skip.gpus;
    };
    // What the machine never allows, such as copies between some of its GPUs, is skipped each time.
    const bool as_before = !skip.wanted && std::ranges::any_of(earlier.seen.skipped, same);
    return !as_before && (!skip.check || went_wrong(earlier, *skip.check));
  });
}

/// Fewer PEs or ranks than GPUs leave some GPUs out.
bool has_enough_processes(const Request& now, const Report& earlier) {
  const Request& then = earlier.request;
  const auto gpus = std::max<int>(static_cast<int>(now.devices.size()), 1);
  const auto on_every_gpu = [&](Check check, std::optional<int> processes,
                                std::optional<int> before) {
    return !went_wrong(earlier, check) || processes == before ||
           processes.value_or(gpus) % gpus == 0;
  };
  return now.pes >= then.pes && on_every_gpu(Check::pes, now.pes, then.pes) &&
         on_every_gpu(Check::nccl, now.ranks, then.ranks);
}

bool took_kernel_log(const Report& report) {
  return report.machine.kernel_log_end &&
         std::ranges::any_of(report.seen.log_events, [](const LogEvent& event) {
           return event.severity > Severity::info && event.code != Code::program_error;
         });
}

/// Whether the later run went as far, and was as strict, where the earlier one found its fault.
bool could_find_again(const Report& later, const Report& earlier) {
  const Request& now = later.request;
  const Request& then = earlier.request;
  const bool missold = std::ranges::count(earlier.findings, Code::not_as_sold, &Finding::code) > 0;
  const bool as_strict = (!took_expect_file(earlier) || expects_as_much(later, earlier)) &&
                         (!missold || then.expect_model.empty() ||
                          lower_case(now.expect_model) == lower_case(then.expect_model));
  const bool as_long = !has(then.checks, Check::burn_in) || now.duration >= then.duration;
  const bool as_far = now.across || !took_across(earlier);
  const bool read_as_much = later.machine.kernel_log_end || !took_kernel_log(earlier);
  return as_strict && as_long && as_far && read_as_much && counts_as_many_gpus(later, earlier) &&
         has_enough_processes(now, earlier) && !skips_what_went_wrong(later, earlier);
}

}  // namespace

std::vector<const Finding*> faults_of(const Report& report) {
  std::vector<const Finding*> faults;
  for (const Finding& finding : report.findings) {
    const bool obstacle =
        report.verdict == Verdict::incomplete && has(obstacle_codes, finding.code);
    if (finding.severity > Severity::info && !obstacle) faults.push_back(&finding);
  }
  return faults;
}

bool has_fault(const Report& report) {
  return report.verdict == Verdict::fail || report.verdict == Verdict::warn ||
         !faults_of(report).empty();
}

bool repeats(const Report& report, const Finding& fault) {
  return std::ranges::any_of(report.findings, [&](const Finding& own) {
    const auto same_place = [](const GpuIdentity& one, const GpuIdentity& other) {
      return one.address == other.address;
    };
    return own.code == fault.code && own.severity >= fault.severity && own.gpus == fault.gpus &&
           own.nics == fault.nics && std::ranges::equal(own.devices, fault.devices, same_place);
  });
}

bool has_other_gpus(const Machine& one, const Machine& other) {
  bool known = false;
  for (const Gpu& mine : one.gpus) {
    for (const Gpu& theirs : other.gpus) {
      if (mine.uuid.empty() || theirs.uuid.empty()) continue;
      if (mine.uuid == theirs.uuid) return false;
      known = true;
    }
  }
  return known;
}

bool checks_same_gpus(const Report& later, const Report& earlier) {
  std::set<std::string_view> checked;
  for (const Gpu& gpu : later.machine.gpus) {
    if (has(later.request.devices, gpu.index)) checked.insert(gpu.uuid);
  }
  return checked.contains("") || std::ranges::all_of(earlier.machine.gpus, [&](const Gpu& gpu) {
           return gpu.uuid.empty() || !has(earlier.request.devices, gpu.index) ||
                  checked.contains(gpu.uuid);
         });
}

bool checks_as_much(const Report& later, const Report& earlier) {
  const auto within = [](const auto& some, const auto& all) {
    return std::all_of(some.begin(), some.end(), [&](auto each) { return has(all, each); });
  };
  // A run that did not finish may not have reached the fault, unless it found it again.
  const auto found_again = [&](const Finding* fault) { return repeats(later, *fault); };
  if (later.verdict == Verdict::incomplete &&
      (earlier.verdict == Verdict::fail || !std::ranges::all_of(faults_of(earlier), found_again)))
    return false;
  const Request& now = later.request;
  const Request& then = earlier.request;
  return now.command == then.command &&
         (now.level == then.level || (is_known(now.level) && now.level > then.level)) &&
         within(then.checks, now.checks) && within(then.devices, now.devices) &&
         could_find_again(later, earlier);
}

}  // namespace gpuvet::fleet
