#pragma once

// Set-ups that make healthy hardware slow, or peer copies unsafe.

#include "judge/wording.hpp"

namespace gpuvet::judge {

std::vector<Cause> link_down_causes(bool bridged);

/// A mode or a set-up that the evidence shows, and that would slow this figure on healthy hardware.
/// Such a figure only warns.
std::optional<Cause> setup_cause(const Inquiry& inquiry, const Measurement& figure);
/// A sentence on how other work, or the control group's quota, kept the CPUs from this run. Empty
/// when neither did.
std::optional<std::string> sign_of_busy_host(const Inquiry& inquiry);

/// `causes`, led by the figure's set-up cause if it has one.
std::vector<Cause> after_setup(const Inquiry& inquiry, const Measurement& figure,
                               std::vector<Cause> causes);

/// Whether the GPU's host copies get under a tenth of what its own link is meant to carry, with no
/// mode and no --expect file to account for it.
bool host_link_is_far_too_slow(const Inquiry& inquiry, const Profile& profile);

/// How many GPUs of this one's model the machine has, those that are hidden from CUDA included.
std::size_t board_size(const Machine& machine, const Gpu& gpu);
/// Whether the user has given the number of GPUs on the whole bus, and so knows of any that are
/// gone. A prolog gives only its job's.
bool accepts_gpu_count(const Inquiry& inquiry);
/// Whether the evidence shows that no hypervisor stands between the GPU and this system.
bool is_bare_metal(const Machine& machine, const Gpu& gpu);
/// Whether it is one of the modules of a baseboard, which all builders wire alike, and no
/// hypervisor stands between.
bool on_bare_board(const Machine& machine, const Profile& profile);

/// Whether a finding on a narrow link accounts for a slow path through one of these GPUs.
bool narrow_link_explains(const Inquiry& inquiry, std::span<const int> gpus,
                          Severity least = Severity::warn);

/// Whether a GPU's addresses are translated by an IOMMU that its owner can turn off.
bool iommu_translates(const Machine& machine, const Gpu& gpu);
/// Why transfers between these two GPUs hang or deliver wrong data, likeliest first.
std::vector<Cause> broken_path_causes(const Inquiry& inquiry, int from, int to);

}  // namespace gpuvet::judge
