#pragma once

#include <set>

#include "expect/grading.hpp"
#include "model/report.hpp"
#include "model/tables/codes.hpp"

namespace gpuvet::judge {

using expect::Profile;
using expect::Shortfall;
using expect::too_many;

/// A measurement together with the rate that it should reach. A path is measured at several sizes
/// and in several runs, and the rules need one figure for it, so each such series has one reading.
///
///   const Reading* reading = inquiry.worst_reading(gpu, Check::host_link);
///   if (reading != nullptr && reading->slow())
///     finding = reading->finding({gpu}, state_shortfall(*reading));
struct Reading {
  Measurement* figure = nullptr;
  expect::Expectation expected;
  std::optional<expect::Expectation> excuse;  ///< a lesser wiring that would give this rate

  bool slow() const { return figure->status >= Status::warn; }
  double share() const { return figure->value / expected.healthy.gbps; }
  Severity severity() const {
    return figure->status == Status::fail ? Severity::fail : Severity::warn;
  }
  /// How severe another finding must be to explain this one. Only a failure explains a rate that is
  /// under the --expect file's.
  Severity excused_by() const {
    return expected.reference == Reference::expect ? Severity::fail : Severity::warn;
  }
  /// A finding with this reading's severity and reference, and no cause yet.
  Finding finding(std::vector<int> gpus, std::string evidence) const {
    return {.severity = severity(),
            .gpus = std::move(gpus),
            .evidence = std::move(evidence),
            .reference = expected.reference};
  }
  /// Sets the status again, once a rule knows that the machine may be built this slow, or that the
  /// rate is too low for any design.
  void regrade(bool may_be_meant, bool crawls = false) const {
    if (!may_be_meant && !crawls) return;
    figure->status = expect::status_of(std::max(
        Severity::warn, expect::severity_of({expected.reference, share(), may_be_meant, crawls})));
  }
  /// Of two readings with the same status, one that has byte counters behind it is better evidence.
  bool worse_than(const Reading& other) const { return rank() > other.rank(); }
  std::tuple<Status, bool, double> rank() const {
    return {figure->status, figure->wire_basis == WireBasis::counters, -share()};
  }
};

/// One machine's evidence, and the findings made of it so far. A fault shows in many places: a GPU
/// that has fallen off the bus also has dead links and failed copies. Every rule gets the same
/// inquiry, so that it can ask what earlier rules have found and leave out what those explain.
///
///   for (const Profile* profile : inquiry.checked()) {
///     const int gpu = profile->gpu->index;
///     if (is_bad(gpu) && !inquiry.explained(Code::pcie_errors, gpu))
///       inquiry.add(Code::pcie_errors, with_causes({.gpus = {gpu}}, causes));
///   }
class Inquiry {
 public:
  Inquiry(Report& subject, const expect::Overrides& overrides);

  const Request& request() const { return report_.request; }
  const Machine& machine() const { return report_.machine; }
  const Observations& seen() const { return report_.seen; }
  std::span<Measurement> figures() { return report_.seen.measurements; }
  const expect::RateModel& rate_model() const { return rate_model_; }
  /// The rates that the machine would reach with healthy links. A rule that finds a degraded link
  /// restores that link here.
  expect::RateModel& as_built() { return as_built_; }
  const expect::Overrides& overrides() const { return overrides_; }
  /// Whether this is a virtual machine, whose user may have no access to the hardware.
  bool in_virtual_machine() const { return in_virtual_machine_; }
  /// False only where the evidence shows that this is neither a container nor a virtual machine.
  bool may_be_rented() const { return in_virtual_machine_ || machine().container != false; }
  /// The evidence comes from files or the command line, not from a run.
  bool imported() const { return request().command == Command::explain; }
  /// The GPUs that were asked about.
  const std::vector<const Profile*>& checked() const { return checked_; }
  /// Those of `gpus` that were asked about.
  std::vector<int> checked_among(std::vector<int> gpus) const;
  /// The GPU's state at discovery, and then each later sample. Empty for a GPU that the machine
  /// does not have.
  std::span<const GpuState* const> states(int gpu) const;
  /// How far an error counter rose during the run.
  std::uint64_t rise(int gpu, std::optional<std::uint64_t> ErrorCounts::*counter) const;

  /// The GPU's health as the driver last gave it. All of it is unknown when `health` did not run.
  GpuHealth health(int gpu) const;

  /// How long the error counters were watched.
  Seconds watched(int gpu) const;

  void count(Reading reading);
  const std::vector<Reading>& readings() const { return readings_; }
  /// Of one kind of transfer from one GPU to another, or null.
  const Reading* reading_of(const Series& series, std::pair<int, int> ends) const;
  /// The worst reading of one GPU's own check, or null.
  const Reading* worst_reading(int gpu, Check check) const;
  /// The same over vector add and the memory check, which both run at the memory's rate.
  const Reading* worst_memory_reading(int gpu) const;

  /// Under `explain`, the finding names the machine's host if the input did.
  void add(Code code, Finding finding);
  /// For a log's line, which in a job's log need not come from this machine.
  void add_with_own_hosts(Code code, Finding finding);
  /// For a limit of gpuvet's build or environment, which makes the verdict `incomplete`.
  void add_obstacle(Code code, Finding finding);
  /// For a check that only reads the machine's state. Its evidence proves nothing until the rules
  /// have judged it.
  void prove(Proof proof) { report_.seen.proofs.push_back(std::move(proof)); }
  void note(const std::string& text);
  /// Whether a finding that explains `code` has been made, anywhere or on one of some GPUs.
  bool explained(Code code) const;
  bool explained(Code code, std::span<const int> any_of, Severity least = Severity::warn) const;
  bool explained(Code code, int gpu, Severity least = Severity::warn) const {
    return explained(code, std::array{gpu}, least);
  }

  bool obstructed() const { return obstructed_; }

  bool found(Code code) const { return codes_.contains(code); }
  /// Whether there is a warning or a failure of that code.
  bool warned(Code code) const;
  /// Whether a finding of that code, and at least that severity, names the GPU.
  bool found(Code code, int gpu, Severity least = Severity::warn) const;
  bool found(Code code, std::span<const int> any_of, Severity least = Severity::warn) const;
  /// Whether a warning or a failure of that code names the port.
  bool found_on_port(Code code, const std::string& port) const;

 private:
  Report& report_;
  const expect::Overrides& overrides_;
  expect::RateModel rate_model_;
  expect::RateModel as_built_;
  bool in_virtual_machine_ = false;
  std::vector<const Profile*> checked_;
  std::map<int, std::vector<const GpuState*>> states_;
  std::vector<Reading> readings_;
  std::map<std::pair<int, Check>, std::vector<std::size_t>> own_readings_;
  std::map<std::pair<Series, std::pair<int, int>>, std::size_t> pair_readings_;
  std::set<Code> codes_;
  std::map<std::pair<Code, int>, Severity> named_;
  std::set<std::string> notes_;
  bool obstructed_ = false;
};

}  // namespace gpuvet::judge
