#include "comm/pes/nvshmem/processes.hpp"

#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <unistd.h>

#include <mutex>

#include "comm/pes/messages.hpp"
#include "model/values/text.hpp"

namespace gpuvet::pes {
namespace {

bool loopback_is_up() {
  ifaddrs* all = nullptr;
  if (getifaddrs(&all) != 0) return false;
  bool up = false;
  for (const ifaddrs* each = all; each != nullptr; each = each->ifa_next) {
    up = up || (each->ifa_name == std::string_view("lo") && (each->ifa_flags & IFF_UP) != 0 &&
                each->ifa_addr != nullptr && each->ifa_addr->sa_family == AF_INET);
  }
  freeifaddrs(all);
  return up;
}

}  // namespace

std::unique_ptr<process::Helper> start_pe(const Installation& installation, const Job& job, int pe,
                                          const SegmentPool& segments) {
  return process::start_helper(
      {.program = installation.program,
       .arguments = {installation.program, std::to_string(pe), std::to_string(job.size()),
                     job.gpu(pe).uuid, std::to_string(segments.table()),
                     fmt::format("{}", job.timeout.count())},
       .environment = installation.environment,
       .inherited = segments.descriptors()},
      error_lines_in);
}

std::unique_ptr<Team> start_processes(Installation installation, const Job& job) {
  installation.environment = pe_environment(installation.environment);
  const SegmentPool segments(job.size());
  process::Helpers pes;
  pes.reserve(job.gpus.size());
  for (int pe = 0; pe < job.size(); ++pe) pes.push_back(start_pe(installation, job, pe, segments));
  return team_of(process::HelperGroup(std::move(pes)), job);
}

TeamFactory nvshmem_teams() {
  struct Found {
    std::mutex mutex;
    std::optional<Installation> installation;
  };
  return [found = std::make_shared<Found>()](const Job& job) {
    if (const std::scoped_lock lock(found->mutex); !found->installation) {
      found->installation = find_own_installation();
    }
    if (!loopback_is_up()) throw Unavailable("the PEs meet over loopback, and `lo` is down");
    if (job.sharers() > 1 && access("/dev/shm", W_OK | X_OK) != 0) {
      throw Unavailable("/dev/shm is not writable, and NVSHMEM needs it when PEs share a GPU");
    }
    return start_processes(*found->installation, job);
  };
}

std::string error_lines_in(std::string_view output) {
  constexpr std::size_t longest_line = 200;
  std::vector<std::string_view> lines;
  for (std::string_view line : split(output, '\n')) {
    line = trim(line);
    if (line.empty() || line.starts_with("WARN") || contains(line, "NVSHMEM INFO")) continue;
    if (line.starts_with('/') || line.starts_with("[/")) {
      line = trim(line.substr(std::min(line.find(' '), line.size())));
    }
    constexpr std::string_view status = "non-zero status: ";
    if (line.starts_with(status)) {
      line = trim(line.substr(std::min(line.find(' ', status.size()), line.size())));
    }
    // NVSHMEM reports the cause first, and then each caller that it made fail.
    if (lines.size() < 3) lines.push_back(line.substr(0, longest_line));
  }
  return fmt::format("{}", fmt::join(lines, "; "));
}

}  // namespace gpuvet::pes
