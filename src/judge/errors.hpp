#pragma once

// Errors and failures, in the words of a finding.

#include "judge/wording.hpp"
#include "logs/reader.hpp"

namespace gpuvet::judge {

using logs::find_cuda_error;
using logs::find_xid;
using logs::KnownError;
using logs::read_error;

/// Takes a CUDA code ("700"), a name in either API's spelling, "Xid 79", or text holding a message.
std::optional<Finding> explain_error(std::string_view code_name_or_message);

Cause cause_of(const KnownError& known, Confidence confidence);

/// Whether it is NVSHMEM's or a PE's, and no failure of the worker.
inline bool struck_a_pe(const Failure& failure) {
  if (failure.kind == FailureKind::internal) return false;
  return !failure.pes.empty() ||
         (failure.kind == FailureKind::message && failure.check == Check::pes);
}

/// Sentences that name the step, the call, its code, the GPUs and the source line.
std::string state_failure(const Failure& failure);

}  // namespace gpuvet::judge
