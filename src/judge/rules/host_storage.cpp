// Folders without room, and mounts that no longer work.

#include "judge/rules.hpp"
#include "judge/wording.hpp"

namespace gpuvet::judge {
namespace {

std::string name_mount(const Mount& mount) {
  if (mount.use == MountUse::working) return "The working folder";
  return fmt::format("The {} {}", mount.use == MountUse::temporary ? "temporary folder" : "mount",
                     quote(mount.path));
}

std::optional<Finding> failing_mount(const Inquiry& inquiry, const Mount& mount) {
  const auto tell = [&](const std::string& fact, const Cause& cause) {
    return with_causes({.severity = Severity::warn, .evidence = name_mount(mount) + fact},
                       {or_ask_the_provider(inquiry, cause)});
  };
  if (mount.state == MountState::silent) {
    return tell(fmt::format(" did not answer within {:g} s.", mount_timeout.count()),
                advice("mount-dead", Confidence::likely));
  }
  if (mount.state == MountState::broken)
    return tell(" answers with an error.", advice("mount-dead", Confidence::likely));
  if (mount.state == MountState::remounted_read_only) {
    return tell(" was mounted for writing, and is read-only now.",
                advice("remounted-read-only", Confidence::likely));
  }
  return std::nullopt;
}

std::optional<Finding> full_folder(const Inquiry& inquiry, const Mount& mount) {
  if (!mount.free || !mount.size || mount.use == MountUse::other) return std::nullopt;
  const bool no_inodes = mount.free_inodes == 0U;
  Finding finding{.severity = Severity::warn,
                  .evidence = no_inodes ? name_mount(mount) + " has no inode left for another file."
                                        : fmt::format("{} has {} free.", name_mount(mount),
                                                      to_string(mount.free->rounded_down(mib(1))))};
  const std::optional<int> floor = inquiry.overrides().host.disk_free_gb;
  if (floor && *mount.free < gib(static_cast<std::uint64_t>(*floor))) {
    finding = falling_short(
        {Reference::expect}, {},
        fmt::format("{} The --expect file asks for {} GB.", finding.evidence, *floor));
  } else if (!no_inodes && (floor || *mount.free >= std::min(mib(500), mount.size->share(0.1)))) {
    // These are the two thresholds of leptonai/gpud, so a small and empty tmpfs passes.
    return std::nullopt;
  }
  return with_causes(std::move(finding), {advice("disk-full", Confidence::confirmed)});
}

}  // namespace

void find_storage_faults(Inquiry& inquiry) {
  const auto& host = inquiry.machine().resources;
  if (!host) return;
  std::optional<Bytes> full_disk;
  for (const Mount& mount : host->mounts) {
    if (auto finding = failing_mount(inquiry, mount))
      inquiry.add(Code::host_storage, std::move(*finding));
    // The two folders are often on one disk, which its size gives away.
    if (auto finding = mount.size == full_disk ? std::nullopt : full_folder(inquiry, mount)) {
      inquiry.add(Code::host_storage, std::move(*finding));
      full_disk = mount.size;
    }
  }
}

}  // namespace gpuvet::judge
