// The machine's own kernel log, where every line has an age.

#include "judge/errors.hpp"
#include "judge/places.hpp"
#include "judge/rules.hpp"
#include "judge/wording.hpp"

namespace gpuvet::judge {
namespace {

constexpr std::chrono::hours recent{2};
constexpr std::chrono::days lately{7};
constexpr int recurring_occasions = 3;

struct Weighed {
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
    text += fmt::format("; it names the program {}", fmt::join(event.programs, ", "));
  return fmt::format("The kernel logged {}. {}.", quote(event.line), text);
}

/// A later line of the same kind can say that the driver no longer asks for anything.
bool is_withdrawn(const Inquiry& inquiry, const LogEvent& event) {
  return event.code == Code::needs_reset &&
         std::ranges::any_of(inquiry.seen().log_events, [&](const LogEvent& other) {
           return other.number == event.number && other.address == event.address &&
                  other.severity == Severity::info && other.age < event.age;
         });
}

Severity severity_by_age(const Inquiry& inquiry, const LogEvent& event) {
  if (event.code == Code::program_error || is_withdrawn(inquiry, event)) return Severity::info;
  if (event.during_run) return event.severity;
  // A switch logs such a line whenever a job is killed in the middle of a transfer.
  if (event.source == LogSource::sxid && event.severity < Severity::fail) return Severity::info;
  const bool recurs = event.occasions >= recurring_occasions && age_of(event) <= lately;
  if (age_of(event) > recent)
    return std::min(event.severity, recurs ? Severity::warn : Severity::info);
  // Probing a device, as at boot, can raise an uncorrectable error that harms nothing.
  const bool survivable =
      event.source == LogSource::aer && !logs::says_fatal(lower_case(event.line));
  return std::min(event.severity, survivable ? Severity::warn : Severity::fail);
}

bool blames_one_sm(const LogEvent& event) {
  // A kernel of one block tends to run on the first SM, and one job has threads of several names.
  return event.code == Code::program_error && event.programs.size() > 1 && event.occasions > 1 &&
         event.sms.size() == 1 && event.sms.front() != "GPC 0, TPC 0, SM 0" &&
         age_of(event) <= lately;
}

std::optional<Weighed> weigh(const Inquiry& inquiry, const LogEvent& event) {
  const Place place = place_of(inquiry.machine(), event.address);
  const bool any_device = event.source == LogSource::aer || event.source == LogSource::iommu;
  if (any_device && place.empty()) return std::nullopt;
  Finding finding{.severity = severity_by_age(inquiry, event),
                  .gpus = place.gpus,
                  .evidence = state_event(event),
                  .nics = place.nics};
  Cause cause = cause_of(logs::meaning_of(event), Confidence::likely);
  Code code = event.code;
  if (blames_one_sm(event)) {
    code = Code::gpu_error;
    finding.severity = Severity::warn;
    cause = {
        fmt::format("Different programs had this error on one SM ({}), and on no other, so that SM "
                    "is suspect.",
                    event.sms.front()),
        "run `gpuvet check --level deep`. If more programs meet it there, have the GPU replaced."};
  }
  const bool ours = !inquiry.checked_among(place.gpus).empty() ||
                    (place.gpus.empty() && event.source != LogSource::xid);
  if (!ours) {
    finding.severity = Severity::info;
    finding.evidence += " That GPU is not one of those that were checked.";
  } else if (finding.severity == Severity::info && code != Code::program_error &&
             event.severity > Severity::info) {
    cause.fix = "nothing, if it was mended then. An old line alone is no fault.";
  } else if (finding.severity > Severity::info) {
    cause.fix +=
        " Once it is mended, reboot or run `sudo dmesg --clear`, so that the line no longer "
        "counts.";
  }
  return Weighed{&event, code, with_causes(std::move(finding), {cause})};
}

}  // namespace

void find_kernel_log_faults(Inquiry& inquiry) {
  std::vector<Weighed> all;
  for (const LogEvent& event : inquiry.seen().log_events) {
    if (!event.age) continue;
    if (auto weighed = weigh(inquiry, event)) all.push_back(std::move(*weighed));
  }
  // One fault writes many lines, so each place has only its gravest and newest of a kind.
  std::ranges::stable_sort(all, std::greater{}, [](const Weighed& each) {
    return std::tuple(each.finding.severity, each.event->during_run, -age_of(*each.event));
  });
  std::set<std::pair<Code, std::string>> told;
  for (const auto& [event, code, finding] : all) {
    if (told.emplace(code, event->address).second &&
        !inquiry.found(code, finding.gpus, finding.severity))
      inquiry.add(code, finding);
  }
}

}  // namespace gpuvet::judge
