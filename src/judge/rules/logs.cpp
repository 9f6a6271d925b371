#include "judge/errors.hpp"
#include "judge/rules.hpp"
#include "judge/wording.hpp"

namespace gpuvet::judge {
namespace {

struct Sightings {
  const LogEvent* worst = nullptr;
  std::size_t count = 0;
  std::vector<Cause> further;
};

std::vector<int> gpus_logged(const Machine& machine, const LogEvent& event) {
  for (const Gpu& gpu : machine.gpus) {
    if (!event.address.empty() && gpu.address.starts_with(event.address)) return {gpu.index};
  }
  return {};
}

void add_sighting(Sightings& sightings, const LogEvent& event, const KnownError& known) {
  if (sightings.count++ == 0 || event.severity > sightings.worst->severity)
    sightings.worst = &event;
  const auto same = [&](const Cause& cause) { return cause.text == known.cause; };
  if (std::none_of(sightings.further.begin(), sightings.further.end(), same)) {
    sightings.further.push_back(cause_of(known, Confidence::possible));
  }
}

}  // namespace

void find_logged_errors(Inquiry& inquiry) {
  // One fault writes many lines, so they are gathered by code and GPU. Mistakes in a program are
  // each their own.
  std::map<std::tuple<Code, std::string, const KnownError*>, Sightings> gathered;
  for (const LogEvent& event : inquiry.seen().log_events) {
    if (event.age) continue;  // of the machine's own log, which has a rule of its own
    const KnownError& known = logs::meaning_of(event);

    const bool apart = event.code == Code::program_error;
    add_sighting(gathered[{event.code, event.address, apart ? &known : nullptr}], event, known);
  }
  std::vector<const Sightings*> in_order;
  in_order.reserve(gathered.size());
  for (const auto& [key, sightings] : gathered) in_order.push_back(&sightings);
  std::sort(in_order.begin(), in_order.end(),
            [](const Sightings* one, const Sightings* other) { return one->worst < other->worst; });

  for (const Sightings* sightings : in_order) {
    const KnownError& known = logs::meaning_of(*sightings->worst);
    std::vector<Cause> causes{cause_of(known, Confidence::likely)};
    std::copy_if(sightings->further.begin(), sightings->further.end(), std::back_inserter(causes),
                 [&](const Cause& cause) { return cause.text != known.cause; });
    std::string evidence = fmt::format("The log says {}.", quote(sightings->worst->line));
    if (sightings->count > 1) evidence += fmt::format(" It has {} such lines.", sightings->count);
    const auto gpus = gpus_logged(inquiry.machine(), *sightings->worst);
    // A pasted log does not show whether that device has anything to do with a GPU.
    const bool elsewhere = gpus.empty() && sightings->worst->source == LogSource::aer;
    const Severity severity = std::min(known.severity, elsewhere ? Severity::warn : Severity::fail);

    if (inquiry.found(known.code, gpus, severity)) continue;
    inquiry.add(known.code,
                with_causes({.severity = severity, .gpus = gpus, .evidence = evidence}, causes));
  }
}

}  // namespace gpuvet::judge
