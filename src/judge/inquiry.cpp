#include "judge/inquiry.hpp"

namespace gpuvet::judge {

Inquiry::Inquiry(Report& subject, const expect::Overrides& overrides)
    : report_(subject),
      rate_model_(subject.machine, subject.seen.states, overrides),
      notes_(subject.seen.notes.begin(), subject.seen.notes.end()) {
  rate_model_.learn_from(seen().measurements);
  for (const Gpu& gpu : machine().gpus) {
    states_[gpu.index].push_back(&gpu.state);
    if (request().devices.empty() || has(request().devices, gpu.index)) {
      checked_.push_back(rate_model_.profile(gpu.index));
    }
  }
  for (const GpuState& state : seen().states) {
    if (states_.contains(state.gpu)) states_[state.gpu].push_back(&state);
  }
}

std::span<const GpuState* const> Inquiry::states(int gpu) const {
  const auto known = states_.find(gpu);
  if (known == states_.end()) return {};
  return known->second;
}

std::uint64_t Inquiry::rise(int gpu, std::optional<std::uint64_t> ErrorCounts::*counter) const {
  std::optional<std::uint64_t> first;
  std::uint64_t highest = 0;
  for (const GpuState* state : states(gpu)) {
    const auto& value = state->errors.*counter;
    if (!first) first = value;
    highest = std::max(highest, value.value_or(0));
  }
  return highest - first.value_or(0);
}

void Inquiry::count(Reading reading) {
  const Measurement& figure = *reading.figure;
  if (!figure.gpus.empty() && has(std::array{Scope::gpu, Scope::host}, scope_of(figure.metric))) {
    own_readings_[{figure.gpus.front(), check_of(figure.metric)}].push_back(readings_.size());
  }
  readings_.push_back(std::move(reading));
}

const Reading* Inquiry::worst_reading(int gpu, Check check) const {
  const auto own = own_readings_.find({gpu, check});
  if (own == own_readings_.end()) return nullptr;
  const Reading* worst = nullptr;
  for (const std::size_t index : own->second) {
    if (worst == nullptr || readings_[index].worse_than(*worst)) worst = &readings_[index];
  }
  return worst;
}

const Reading* Inquiry::worst_memory_reading(int gpu) const {
  const Reading* copy = worst_reading(gpu, Check::memory);
  const Reading* add = worst_reading(gpu, Check::vecadd);
  return copy == nullptr || (add != nullptr && add->worse_than(*copy)) ? add : copy;
}

void Inquiry::add(Code code, Finding finding) {
  finding.code = code;
  codes_.insert(code);
  for (const int gpu : finding.gpus) {
    Severity& worst = named_[{code, gpu}];
    worst = std::max(worst, finding.severity);
  }
  report_.findings.push_back(std::move(finding));
}

void Inquiry::add_obstacle(Code code, Finding finding) {
  obstructed_ = true;
  finding.severity = Severity::warn;
  add(code, std::move(finding));
}

void Inquiry::note(const std::string& text) {
  if (!text.empty() && notes_.insert(text).second) report_.seen.notes.push_back(text);
}

bool Inquiry::explained(Code code) const {
  return std::ranges::any_of(row_of(code).explained_by,
                             [&](std::optional<Code> cause) { return cause && found(*cause); });
}

bool Inquiry::explained(Code code, std::span<const int> any_of, Severity least) const {
  return std::ranges::any_of(row_of(code).explained_by, [&](std::optional<Code> cause) {
    return cause && found(*cause, any_of, least);
  });
}

bool Inquiry::found(Code code, int gpu, Severity least) const {
  const auto named = named_.find({code, gpu});
  return named != named_.end() && named->second >= least;
}

bool Inquiry::found(Code code, std::span<const int> any_of, Severity least) const {
  return std::any_of(any_of.begin(), any_of.end(),
                     [&](int gpu) { return found(code, gpu, least); });
}

}  // namespace gpuvet::judge
