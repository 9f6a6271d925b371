#pragma once

#include "judge/inquiry.hpp"
#include "judge/verdict.hpp"

namespace gpuvet::judge {

/// Concludes the report of one machine, once the rules have run, and lists what was not tested.
void sum_up(Inquiry& inquiry, Report& report, Verdict at_least);

/// What the evidence cannot show, each as a phrase that can follow "not tested:".
std::vector<Untested> list_untested(const Inquiry& inquiry);

/// Whether any of the evidence's data was checked.
bool shows_checked_data(const Observations& seen);

}  // namespace gpuvet::judge
