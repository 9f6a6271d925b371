#include "judge/wording.hpp"

namespace gpuvet::judge {

void set_cause(Finding& finding, Cause cause) {
  finding.cause = std::move(cause.text);
  finding.fix = std::move(cause.fix);
  finding.confidence = cause.confidence;
}

Finding with_causes(Finding finding, const std::vector<Cause>& causes) {
  constexpr std::size_t most = 4;
  set_cause(finding, causes.front());
  if (finding.confidence == Confidence::confirmed) return finding;
  for (std::size_t i = 1; i < std::min(causes.size(), most); ++i) {
    finding.other_causes.push_back(causes[i].text + " To check or fix: " + causes[i].fix);
  }
  return finding;
}

Finding falling_short(const Shortfall& shortfall, std::vector<int> gpus, std::string evidence) {
  return {.severity = expect::severity_of(shortfall),
          .gpus = std::move(gpus),
          .evidence = std::move(evidence),
          .reference = shortfall.reference};
}

Cause advice(const std::string& id, Confidence confidence, const advice::Values& values) {
  advice::Advice row = advice::look_up(id, values);
  return {std::move(row.cause), std::move(row.fix), confidence};
}

Cause hardware_advice(const Inquiry& inquiry, const std::string& id, Confidence confidence) {
  Cause cause = advice(id, confidence);
  if (inquiry.in_virtual_machine()) cause.fix = virtual_machine_fix(false);
  return cause;
}

std::string virtual_machine_fix(bool may_be_meant) {
  return advice("virtual-machine").fix +
         (may_be_meant ? " " + advice("virtual-machine-by-design").fix : "");
}

Cause or_ask_the_provider(const Inquiry& inquiry, Cause cause) {
  if (inquiry.may_be_rented()) cause.fix += " " + advice("rented-machine").fix;
  return cause;
}

std::string name_gpus(const std::vector<int>& gpus) {
  const bool one = std::set(gpus.begin(), gpus.end()).size() == 1;
  return fmt::format("GPU{} {}", one ? "" : "s", compact_list(gpus));
}

std::string gbps(double rate) { return fmt::format("{:.{}f}", rate, rate < 100 ? 1 : 0); }

std::string state_rate(const Measurement& figure) {
  std::string subject(row_of(figure.metric).subject);
  if (figure.engine == Engine::sm &&
      (scope_of(figure.metric) == Scope::host || joins_two_gpus(figure.metric))) {
    subject += " by kernel";
  }
  if (figure.gpus.size() == 2 && joins_two_gpus(figure.metric)) {
    const bool both = is_duplex(figure.metric);
    subject += fmt::format(" {} GPU {} {} GPU {}", both ? "between" : "from", figure.gpus[0],
                           both ? "and" : "to", figure.gpus[1]);
  }
  if (figure.type) subject += fmt::format(" in {}", name_of(*figure.type));
  return fmt::format("{} runs at {} {}", subject, gbps(figure.value), unit_of(figure.metric));
}

std::string state_shortfall(const Reading& reading) {
  return fmt::format("{}; healthy is {} ({}).{}", state_rate(*reading.figure),
                     gbps(reading.expected.healthy.gbps), reading.expected.basis,
                     reading.figure->rechecked ? " It was as slow when measured again alone." : "");
}

}  // namespace gpuvet::judge
