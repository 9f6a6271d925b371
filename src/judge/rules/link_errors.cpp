#include "judge/rules.hpp"
#include "judge/wording.hpp"

namespace gpuvet::judge {
namespace {

/// A link corrects an odd error by sending again. Many in a few seconds mean a poor signal.
Severity severity_of_errors(std::uint64_t count) {
  return count >= 10 ? Severity::warn : Severity::info;
}

}  // namespace

void find_link_errors(Inquiry& inquiry) {
  for (const Profile* profile : inquiry.checked()) {
    const int gpu = profile->gpu->index;
    if (const auto replays = inquiry.rise(gpu, &ErrorCounts::pcie_replays);
        replays > 0 && !inquiry.explained(Code::pcie_errors, gpu)) {
      inquiry.add(
          Code::pcie_errors,
          {.severity = severity_of_errors(replays),
           .gpus = {gpu},
           .evidence = "Its PCIe link counted " + counted(replays, "replay") + " during the run.",
           .cause = "The PCIe signal is poor, so packets have to be sent again.",
           .confidence = Confidence::likely,
           .fix = "if the count keeps rising, reseat the card and replace any riser."});
    }
    const auto crc = inquiry.rise(gpu, &ErrorCounts::nvlink_crc);
    const auto replays = inquiry.rise(gpu, &ErrorCounts::nvlink_replays);
    const auto recoveries = inquiry.rise(gpu, &ErrorCounts::nvlink_recoveries);
    if (std::max({crc, replays, recoveries}) == 0 || inquiry.found(Code::nvlink_errors, gpu) ||
        inquiry.explained(Code::nvlink_errors, gpu))
      continue;
    inquiry.add(
        Code::nvlink_errors,
        {.severity = severity_of_errors(crc + replays + recoveries),
         .gpus = {gpu},
         .evidence = fmt::format("During the run its NVLink counters rose: CRC errors by {}, "
                                 "replays by {} and recoveries by {}.",
                                 crc, replays, recoveries),
         .cause = "The signal on an NVLink is poor.",
         .confidence = Confidence::likely,
         .fix = "find the link with `nvidia-smi nvlink -e`; if the counts keep rising, "
                "reseat the bridge or have the board serviced."});
  }
}

}  // namespace gpuvet::judge
