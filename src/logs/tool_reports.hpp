#pragma once

// Faults that another tool states in a table or a field, where no single line is a message.

#include "logs/known_errors.hpp"

namespace gpuvet::logs {

/// Saved reports hold these numbers, so new ones go at the end.
enum class ToolReport {
  unreadable_field,
  unreadable_gpu,
  lost_gpu,
  no_address_space,
  other_driver,
  inactive_nvlinks,
  old_nvlink_errors,
  worker_died,
  slow_worker,
  overheating,
  clocks_held_down,
  failing_memory,
  repair_pending,
  failing_nvlink,
  poor_pcie_link,
  wrong_results,
  test_failed,
  test_could_not_run,
  count,
};

/// `text` is what the tool said, and `gpus` are in the tool's own numbers.
LogEvent tool_event(ToolReport report, std::string text, std::vector<int> gpus = {});

/// Takes any number that a saved report may hold.
const KnownError& meaning_of_tool_report(int number);

}  // namespace gpuvet::logs
