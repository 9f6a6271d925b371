// The machine's own kernel log, where every line has an age.

#include "judge/errors.hpp"
#include "judge/places.hpp"
#include "judge/rules.hpp"
#include "judge/setup.hpp"
#include "judge/wording.hpp"

namespace gpuvet::judge {
namespace {

constexpr std::chrono::hours recent{2};
constexpr std::chrono::days lately{7};
constexpr int recurring_occasions = 3;

struct JudgedEvent {
  const LogEvent* event;
  Code code;
  Finding finding;
};

Seconds age_of(const LogEvent& event) { return event.age.value_or(Seconds{}); }

std::string state_age(const LogEvent& event) {
  const auto minutes = static_cast<std::size_t>(age_of(event) / std::chrono::minutes(1));

  if (minutes < 1) return "just before the run";
  if (minutes < 120) return counted(minutes, "minute") + " ago";
  return (minutes / 60 < 48 ? counted(minutes / 60, "hour") : counted(minutes / 60 / 24, "day")) +
         " ago";
}

std::string state_event(const LogEvent& event) {
  std::string text = fmt::format("It was last logged {}", state_age(event));
  if (event.during_run) text = "It came during the run";
  if (event.count > 1) text += fmt::format(", {} times in all", event.count);
  if (!event.programs.empty())
    text += "; it names the program " + quote(fmt::format("{}", fmt::join(event.programs, ", ")));
  return fmt::format("The kernel logged {}. {}.", quote(event.line), text);
}

/// A later line of the same kind can say that the driver no longer asks for anything, or that a
/// server answers again.
bool is_withdrawn(const Inquiry& inquiry, const LogEvent& event) {
  return std::ranges::any_of(inquiry.seen().log_events, [&](const LogEvent& other) {
    if (!(other.age < event.age)) return false;
    if (event.signature == "nfs-not-responding") return other.signature == "nfs-responds";
    return event.code == Code::needs_reset && other.number == event.number &&
           other.address == event.address && other.severity == Severity::info;
  });
}

Severity severity_by_age(const Inquiry& inquiry, const LogEvent& event) {
  if (event.code == Code::program_error || is_withdrawn(inquiry, event)) return Severity::info;
  if (event.during_run) return event.severity;
  // A switch logs such a line whenever a job is killed in the middle of a transfer.
  if (event.source == LogSource::sxid && event.severity < Severity::fail) return Severity::info;
  // Jobs outgrow their memory every week on a healthy host.
  const bool recurs = event.occasions >= recurring_occasions && age_of(event) <= lately &&
                      event.code != Code::host_memory;
  if (age_of(event) > recent)
    return std::min(event.severity, recurs ? Severity::warn : Severity::info);
  // Probing a device, as at boot, can raise an uncorrectable error that harms nothing.
  const bool survivable = event.source == LogSource::aer && !logs::signature_of(event).fatal;
  return std::min(event.severity, survivable ? Severity::warn : Severity::fail);
}

bool blames_one_sm(const LogEvent& event) {
  // A kernel of one block tends to run on the first SM, and one job has threads of several names.
  return event.code == Code::program_error && event.programs.size() > 1 && event.occasions > 1 &&
         event.sms.size() == 1 && event.sms.front() != "GPC 0, TPC 0, SM 0" &&
         age_of(event) <= lately;
}

/// Whether the GPU has been put right since the line, as far as the driver can tell. A fault that
/// keeps coming back has not been.
bool has_recovered(const Inquiry& inquiry, const LogEvent& event, const Place& place) {
  if (event.during_run || event.occasions >= recurring_occasions ||
      inquiry.checked_among(place.gpus).size() != 1)
    return false;
  const auto stopped_it = [&](const Failure& failure) {
    return failure.gpus.empty() || has(failure.gpus, place.gpus.front());
  };
  if (std::ranges::any_of(inquiry.seen().failures, stopped_it)) return false;
  // The driver could not start it then, and has started it now.
  if (event.code == Code::gpu_missing) return true;
  return event.source == LogSource::xid && logs::is_cured_by_reset(event.number) &&
         event.code != Code::gpu_lost &&
         inquiry.health(place.gpus.front()).recovery == Recovery::none;
}

/// Whether the line reports a GPU that failed, and that the bus no longer shows. Such a line never
/// grows old, unless the user has said how many GPUs there should be.
bool names_vanished_gpu(const Inquiry& inquiry, const LogEvent& event, const Place& place) {
  const auto is_it = [&](const UnseenGpu& gpu) { return gpu.address.starts_with(event.address); };
  const bool of_driver = event.source == LogSource::xid || event.source == LogSource::library;
  const bool bus_was_read = std::ranges::none_of(
      inquiry.machine().gpus, [](const Gpu& gpu) { return gpu.pcie_root.empty(); });
  return bus_was_read && of_driver && event.severity == Severity::fail && !event.address.empty() &&
         place.empty() && std::ranges::none_of(inquiry.machine().unseen, is_it) &&
         !accepts_gpu_count(inquiry);
}

/// A GPU that the driver has lost or cannot start counts whichever GPUs were checked.
bool concerns_this_run(const Inquiry& inquiry, const LogEvent& event, const Place& place) {
  if (!place.gpus.empty()) return !inquiry.checked_among(place.gpus).empty();
  if (event.source != LogSource::xid && event.source != LogSource::library) return true;
  if (event.address.empty()) return event.source == LogSource::library;
  const auto is_unreachable = [&](const UnseenGpu& gpu) {
    return gpu.address.starts_with(event.address) && !gpu.can_link && !gpu.lost;
  };
  return (event.code == Code::gpu_lost || event.code == Code::gpu_missing) &&
         std::ranges::any_of(inquiry.machine().unseen, is_unreachable);
}

std::optional<JudgedEvent> judge_event(const Inquiry& inquiry, const LogEvent& event) {
  const Place place = place_of(inquiry.machine(), event.address);
  const bool any_device = event.source == LogSource::aer || event.source == LogSource::iommu;
  if (any_device && place.empty()) return std::nullopt;
  Finding finding{.severity = severity_by_age(inquiry, event),
                  .gpus = place.gpus,
                  .evidence = state_event(event),
                  .nics = place.nics};
  // That adapter carries no RDMA, or has failed so that the kernel no longer lists it.
  if (event.source == LogSource::adapter && place.empty())
    finding.severity = std::min(finding.severity, Severity::warn);
  Cause cause = cause_of(logs::signature_of(event), Confidence::likely);
  Code code = event.code;
  if (blames_one_sm(event)) {
    code = Code::gpu_error;
    finding.severity = Severity::warn;
    cause = advice("suspect-sm", Confidence::possible, {{"sm", event.sms.front()}});
  }
  if (finding.severity > Severity::info && has_recovered(inquiry, event, place)) {
    // Programs cause Xid 109, so it says nothing against a GPU that has recovered.
    finding.severity = event.number == 109 ? Severity::info : Severity::warn;
    finding.evidence += " The GPU answers now, and the driver wants no recovery action for it.";
    cause.fix = advice("kernel-log-recovered").fix;
  } else if (names_vanished_gpu(inquiry, event, place)) {
    finding.severity = Severity::fail;
    finding.evidence +=
        fmt::format(" The bus no longer has a GPU at {}.", printable(event.address));
  } else if (!concerns_this_run(inquiry, event, place)) {
    finding.severity = Severity::info;
    finding.evidence += " That GPU is not one of those that were checked.";
  } else if (finding.severity == Severity::info && code != Code::program_error &&
             event.severity > Severity::info) {
    cause.fix = advice("kernel-log-old").fix;
  } else if (finding.severity > Severity::info && code != Code::host_memory) {
    cause.fix += " " + advice("kernel-log-clear").fix;
  }
  return JudgedEvent{&event, code, with_causes(std::move(finding), {cause})};
}

}  // namespace

void find_kernel_log_faults(Inquiry& inquiry) {
  std::vector<JudgedEvent> all;
  for (const LogEvent& event : inquiry.seen().log_events) {
    if (!event.age) continue;
    if (auto judged = judge_event(inquiry, event)) all.push_back(std::move(*judged));
  }
  // One fault writes many lines, so each place has only its gravest and newest of a kind.
  std::ranges::stable_sort(all, std::greater{}, [](const JudgedEvent& each) {
    return std::tuple(each.finding.severity, each.event->during_run, -age_of(*each.event));
  });
  std::set<std::pair<Code, std::string>> told;
  for (const auto& [event, code, finding] : all) {
    // A bridge logs its own failure to recover from the error of the adapter below it.
    const bool echoes = event->source == LogSource::aer && !finding.nics.empty() &&
                        inquiry.found_on_port(code, finding.nics.front());
    if (!echoes && told.emplace(code, event->address).second &&
        !inquiry.found(code, finding.gpus, finding.severity))
      inquiry.add(code, finding);
  }
}

}  // namespace gpuvet::judge
