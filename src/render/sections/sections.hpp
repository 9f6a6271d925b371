#pragma once

// The parts that reports are made of. Each adds nothing when it has nothing to show.

#include "render/phrases.hpp"

namespace gpuvet::render {

/// The host, its driver and the GPUs that were used.
void add_header(Page& page, const Report& report);
/// Findings, what was skipped, notes, what was not tested, and last the verdict.
void add_closing(Page& page, const Report& report, bool for_file);

/// The same with a line for each remark, after `add_overview` has said which checks did not run.
void add_brief_closing(Page& page, const Report& report);

/// A line for each check, and then the tables of those that have a finding.
void add_overview(Page& page, const Report& report);
void add_check(Page& page, const Report& report, Check check);
void add_checks(Page& page, const Report& report);
void add_burn_in(Page& page, const Report& report);
void add_expected_rates(Page& page, const Report& report);
void add_bandwidth(Page& page, const Report& report);
/// Whether a `bandwidth` run works, reaches its rate and its speed-up, and repeats.
void add_criteria(Page& page, const Report& report);
void add_hello(Page& page, const Report& report);
void add_hello_kernel(Page& page, const Report& report);
void add_hello_vecadd(Page& page, const Report& report);
void add_hello_pes(Page& page, const Report& report);
void add_topo(Page& page, const Report& report);
void add_nics(Page& page, const Machine& machine);
void add_watch(Page& page, const Report& report);
void add_fleet(Page& page, const Report& report);

void add_nccl_setup(Page& page, const Report& report);
/// What `check` proved, each once with all its GPUs, and where it went wrong.
void add_proofs(Page& page, const Report& report, Check check);
/// The rates between GPUs as matrices, and the wires that carried them.
void add_pairs(Page& page, const Report& report, const Figures& figures);
/// What the hardware should give, under a table of `bandwidth`. `largest` has a figure a column.
void add_link_rates(Page& page, const Report& report, const Figures& largest);
/// Why tutorials quote other figures than these.
void add_quoted_figures(Page& page, const Report& report, const Figures& largest);

using GpuList = std::vector<const Gpu*>;
/// Those that `--devices` chose.
GpuList gpus_used(const Report& report);
std::vector<int> indices_of(const GpuList& gpus);
/// "580.95.05, CUDA 13.0".
std::string driver_phrase(const Machine& machine);

struct GpuDescription {
  std::string gpus;  ///< "GPUs 0-7"
  std::string model;
  std::string links;
};
/// The GPUs that were used, with those that are alike together.
std::vector<GpuDescription> describe_gpus(const Report& report);

struct FleetTable {
  std::string title;
  std::vector<std::vector<std::string>> rows;  ///< the first is the head
};
/// Each group's rates, the rates between nodes, and what changed.
std::vector<FleetTable> fleet_tables(const Report& report);

/// "18 NVLinks to switches". Empty when it has none, or they are unknown.
std::string nvlinks_phrase(const Gpu& gpu);
/// Its best PCIe link while it copied to or from the host.
std::optional<PcieLink> loaded_link(const Report& report, const Gpu& gpu);
/// An idle link slows down to save power, so only a reading under load is called one.
std::string pcie_phrase(const Report& report, const Gpu& gpu);

// The pieces of the parts above, which other formats arrange in their own way.

/// "GPUs 1 and 0", "GPU 2, PE 2", "node[03,17], GPU 3".
std::string finding_subject(const Finding& finding);
/// A sentence for each of its GPUs, with all that a supplier will ask for.
std::vector<std::string> identity_lines(const Finding& finding);
Cell criterion_cell(CriterionStatus status);
std::vector<std::string> skip_phrases(const Report& report);
/// What to do with the machine. Empty for a command that does not check one.
std::string next_step(const Report& report);
/// Whether any of the check ran.
bool has_begun(const Report& report, Check check);
/// An imported rate of arithmetic is filed under the burn-in too.
bool has_own_burn_in(const Report& report);

std::vector<std::string> untested_phrases(const Report& report);

/// Every check that this gpuvet has, and then any other that the report speaks of.
std::vector<Check> checks_in(const Report& report);
/// Those of a check that are worth showing, in order.
Figures figures_of(const Report& report, Check check);
/// Figures that are alike share a row.
std::vector<Figures> rate_rows(const Figures& figures);
std::string row_name(const Measurement& measurement);
/// The GPUs of a row: "0-7", "1->0", "56 pairs".
std::string whose(const Figures& figures);
/// What goes under the rates of a check.
void add_remarks(Page& page, const Report& report, Check check, const Figures& figures);

/// The rates of each pair, host link and memory.
std::vector<Figures> rates_by_place(const Report& report);
/// "GPU 0 to GPU 1".
std::string sweep_title(const Measurement& first);
/// The rates of one place, size by size, and what to expect of it.
void add_sweeps(Page& page, const Report& report, const Figures& figures);

void add_places(Page& page, const GpuList& gpus);
void add_facts(Page& page, const Machine& machine, const GpuList& gpus);
/// What a copy should reach, through the host when there is no peer `access`.
std::optional<Rate> route_rate(const Report& report, int from, int to, std::optional<bool> access);
/// "PIX: one PCIe switch".
std::string route_meaning(const std::string& label);

}  // namespace gpuvet::render
