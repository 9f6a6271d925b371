#pragma once

// The causes and the phrases that findings are made of.

#include <fmt/format.h>

#include "advice/advice.hpp"
#include "judge/inquiry.hpp"
#include "model/values/text.hpp"

namespace gpuvet::judge {

/// One possible reason for a finding, with its fix. The evidence seldom proves a single reason, so
/// a rule lists those that fit, likeliest first. Their words are rows in advice/data.
///
///   inquiry.add(Code::pcie_errors,
///               with_causes({.severity = Severity::warn, .gpus = {gpu}, .evidence = evidence},
///                           {advice("pcie-poor-signal", Confidence::likely)}));
struct Cause {
  std::string text;
  std::string fix;
  Confidence confidence = Confidence::possible;
};

/// The row of advice/data with this ID. `values` fill its placeholders, such as {watts}. Write the
/// ID and the names as literals in the call, where tests/system/test_advice.py can check them.
Cause advice(const std::string& id, Confidence confidence = Confidence::possible,
             const advice::Values& values = {});
/// The same for a row whose fix needs access to the hardware, which the user of a virtual machine
/// lacks. That user is told to ask the provider.
Cause hardware_advice(const Inquiry& inquiry, const std::string& id,
                      Confidence confidence = Confidence::possible);
/// What the user of a virtual machine can do about its hardware.
std::string virtual_machine_fix(bool may_be_meant);
/// Adds to the fix what someone who only rents the machine can do, where that may be so.
Cause or_ask_the_provider(const Inquiry& inquiry, Cause cause);

/// Replaces the finding's cause, fix and confidence.
void set_cause(Finding& finding, Cause cause);
/// `finding` with the first of `causes` as its own and, unless that is confirmed, the next few as
/// its other causes.
Finding with_causes(Finding finding, const std::vector<Cause>& causes);

/// A finding with the severity that the policy gives its shortfall.
Finding falling_short(const Shortfall& shortfall, std::vector<int> gpus, std::string evidence);

/// "GPU 3", "GPUs 0-3,6".
std::string name_gpus(const std::vector<int>& gpus);
/// "13.8", "374".
std::string gbps(double rate);
/// "Host to GPU runs at 13.8 GB/s".
std::string state_rate(const Measurement& figure);
/// The same, and "; healthy is 55.4 (its basis)."
std::string state_shortfall(const Reading& reading);

}  // namespace gpuvet::judge
