// Ports that are slow when they send to themselves. No real adapter has been measured so, and
// therefore only ports of the same model can make a rate fail.

#include "judge/rules.hpp"
#include "judge/wording.hpp"
#include "model/rdma.hpp"
#include "model/values/statistics.hpp"

namespace gpuvet::judge {
namespace {

/// One port's rate in one direction.
struct LoopbackRate {
  const Nic* port;
  Measurement* figure;
  const Measurement* on_host = nullptr;  ///< of the further run that a slow port has
};

std::vector<LoopbackRate> loopback_rates(Inquiry& inquiry) {
  std::vector<LoopbackRate> rates;
  for (Measurement& figure : inquiry.figures()) {
    if (!is_own_rdma(figure)) continue;
    figure.wire = Wire::pcie;
    const Nic* port =
        figure.nics.empty() ? nullptr : find_port(inquiry.machine(), figure.nics.front());
    if (figure.metric != Metric::rdma || figure.all_at_once || port == nullptr || port->software ||
        inquiry.machine().instrumented)
      continue;
    const auto first = std::ranges::find_if(rates, [&](const LoopbackRate& each) {
      return each.port == port && each.figure->direction == figure.direction;
    });
    if (first == rates.end()) {
      rates.push_back({port, &figure});
    } else if (is_beside_a_gpu(inquiry.machine(), *port)) {
      first->on_host = &figure;
    } else {
      // The way to a GPU that is far from the port, or whose place is hidden, can be slow by
      // design.
      first->figure = &figure;
    }
  }
  return rates;
}

std::vector<double> rates_of_siblings(const std::vector<LoopbackRate>& all,
                                      const LoopbackRate& own) {
  std::vector<double> values;
  for (const LoopbackRate& other : all) {
    if (other.port != own.port && other.port->model == own.port->model &&
        other.port->rate_gbps == own.port->rate_gbps &&
        other.figure->direction == own.figure->direction)
      values.push_back(other.figure->value);
  }
  return values;
}

/// Gives the figure its status, and returns what it is held against.
std::optional<Reading> grade_loopback(const Inquiry& inquiry, const std::vector<LoopbackRate>& all,
                                      const LoopbackRate& own) {
  Measurement& figure = *own.figure;
  const std::optional<Rate> line = rdma_rate_of(*own.port);
  if (!line) return std::nullopt;
  Reading reading{&figure,
                  {.healthy = *line,
                   .nominal = *line,
                   .wire = Wire::pcie,
                   .basis = fmt::format("a port of {:g} Gb/s and its PCIe link",
                                        own.port->rate_gbps.value_or(0))}};
  Severity severity =
      figure.value < line->gbps * expect::rdma_pass_share ? Severity::warn : Severity::info;

  const std::vector<double> siblings = rates_of_siblings(all, own);
  // A loop inside the adapter can be faster than its cable, which sets no standard.
  const double usual = siblings.empty() ? 0 : std::min(middle_item(siblings), line->gbps);
  if (figure.value < usual * expect::pass_share) {
    const bool may_be_meant =
        siblings.size() < expect::fewest_siblings || is_storage_port(inquiry.machine(), *own.port);
    severity = expect::severity_of({.share = figure.value / usual, .may_be_meant = may_be_meant});
    reading.expected.healthy = {usual};
    reading.expected.reference = Reference::siblings;
    reading.expected.basis =
        fmt::format("the median of {} of the same model", counted(siblings.size(), "other port"));
  }
  figure.expected = reading.expected.healthy.gbps;
  figure.status = expect::status_of(severity);
  return reading;
}

std::vector<Cause> causes_of_slow_loopback(const LoopbackRate& slow, const Reading& reading) {
  if (slow.on_host != nullptr &&
      slow.on_host->value >= reading.expected.healthy.gbps * expect::pass_share)
    return {advice("gpudirect-detour", Confidence::likely)};
  if (slow.on_host != nullptr) return {advice("adapter-slow", Confidence::likely)};
  return {advice("adapter-slow"), advice("rdma-host-memory-slow")};
}

/// Two ports of one card, or two cards below one narrow switch, do that by design.
void note_ports_slow_together(Inquiry& inquiry, const std::vector<LoopbackRate>& all) {
  std::set<std::string_view> ports;
  for (const Measurement& together : inquiry.seen().measurements) {
    for (const LoopbackRate& alone : all) {
      if (together.all_at_once && together.nics == alone.figure->nics &&
          together.direction == alone.figure->direction &&
          together.value < alone.figure->value * expect::rdma_pass_share)
        ports.insert(alone.port->name);
    }
  }
  if (ports.empty()) return;
  inquiry.note(
      printable(fmt::format("These ports are much slower while all send at once than alone: {}. "
                            "They share a PCIe link, or ACS sends their traffic through the CPU.",
                            fmt::join(ports, ", "))));
}

}  // namespace

void find_slow_loopback(Inquiry& inquiry) {
  const std::vector<LoopbackRate> all = loopback_rates(inquiry);
  // Ports that are slow for the same reason share a finding, which tells of the slowest.
  std::map<std::pair<Severity, std::string>, std::pair<Finding, double>> findings;
  std::map<const Nic*, std::pair<const LoopbackRate*, Reading>> worst;
  for (const LoopbackRate& own : all) {
    const std::optional<Reading> reading = grade_loopback(inquiry, all, own);
    if (!reading) continue;
    inquiry.count(*reading);
    // The GPU's own link is slow, and the figure says nothing of the port.
    if (reading->slow() && inquiry.explained(Code::rdma_slow, own.figure->gpus))
      own.figure->status = Status::info;
    const auto [known, fresh] = worst.try_emplace(own.port, &own, *reading);
    if (!fresh && reading->worse_than(known->second.second)) known->second = {&own, *reading};
  }
  for (const auto& [port, graded] : worst) {
    const auto& [own, reading] = graded;
    const Measurement& figure = *own->figure;
    if (!reading.slow() || inquiry.found_on_port(Code::nic_slow, port->name)) continue;
    std::string evidence = fmt::format(
        "Alone, {} {} itself at {} GB/s{}; healthy is {} ({}).", printable(port->name),
        figure.direction == Direction::pull ? "reads from" : "writes to", gbps(figure.value),
        figure.variant == Variant::host_memory ? " with host memory"
                                               : " with the memory of " + name_gpus(figure.gpus),
        gbps(reading.expected.healthy.gbps), reading.expected.basis);
    if (own->on_host != nullptr)
      evidence += fmt::format(" With host memory it reaches {}.", gbps(own->on_host->value));
    Finding finding = with_causes(reading.finding({}, std::move(evidence)),
                                  causes_of_slow_loopback(*own, reading));
    auto& [shared, share] =
        findings.try_emplace({finding.severity, finding.cause}, finding, reading.share())
            .first->second;
    if (reading.share() < share)
      std::tie(shared.evidence, share) = std::pair(finding.evidence, reading.share());
    shared.nics.push_back(port->name);
  }
  for (auto& [kind, slow] : findings) inquiry.add(Code::rdma_slow, std::move(slow.first));
  note_ports_slow_together(inquiry, all);
}

}  // namespace gpuvet::judge
