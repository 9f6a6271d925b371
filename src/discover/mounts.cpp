#include "discover/mounts.hpp"

#include <cerrno>
#include <set>

#include "discover/resources.hpp"
#include "model/values/text.hpp"

namespace gpuvet::discover {
namespace {

/// Those that depend on a server or a daemon.
bool can_go_silent(std::string_view type) {
  return type.starts_with("fuse.") ||
         has(names("nfs", "nfs4", "cifs", "smb3", "lustre", "gpfs", "beegfs", "ceph", "wekafs",
                   "9p", "virtiofs", "fuse", "fuseblk"),
             type);
}

/// The kernel writes a space in a path as \040.
std::string unescaped_path(std::string_view text) {
  std::string path;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto code =
        text[at] == '\\' ? parse_number<int>(text.substr(at + 1, 3), 8) : std::nullopt;
    path += code ? static_cast<char>(*code) : text[at];
    if (code) at += 3;
  }
  return path;
}

/// Some kernels stop an ext4 from writing and show that nowhere, so it is told from the time of its
/// last error. `device` is such as "8:1".
bool has_stopped_for_an_error(driver::Host& host, std::string_view device) {
  const std::string path = host.resolve("/sys/dev/block/" + std::string(device)).value_or("/");
  const std::string name = path.substr(path.rfind('/'));
  const auto failed =
      number_after(host.read("/sys/fs/ext4" + name + "/last_error_time").value_or(""), "");
  if (failed.value_or(0) == 0) return false;
  const auto booted = number_after(host.read("/proc/stat").value_or(""), "btime ");
  return booted && failed >= booted &&
         contains(host.read("/proc/fs/ext4" + name + "/options").value_or(""), "errors=remount-ro");
}

/// From lines such as "36 25 8:1 / /data rw,noatime shared:1 - ext4 /dev/sda1
/// ro,errors=remount-ro", which give the options of the mount and then those of its file system.
void add_mounts_in_doubt(driver::Host& host, std::vector<Mount>& mounts) {
  const std::string mountinfo = host.read("/proc/self/mountinfo").value_or("");
  constexpr std::size_t most = 128;
  std::set<std::string_view> devices;
  for (const std::string_view line : split(mountinfo, '\n')) {
    const auto fields = split(line, ' ');
    const auto dash = std::ranges::find(fields, "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 4 || mounts.size() == most) continue;
    const auto options = split(dash[3], ',');
    // After an error, the kernel marks the file system and leaves the mount as it was asked for.
    const bool remounted = has(names("ext2", "ext3", "ext4", "btrfs", "f2fs"), dash[1]) &&
                           fields[5].starts_with("rw") &&
                           (has(options, "ro") || has(options, "emergency_ro") ||
                            has_stopped_for_an_error(host, fields[2]));
    // XFS shuts down instead, and then fails every call.
    const bool in_doubt = remounted || can_go_silent(dash[1]) || dash[1] == "xfs";
    if (!in_doubt || !devices.insert(fields[2]).second) continue;
    mounts.push_back({unescaped_path(fields[4]), MountUse::other,
                      remounted ? MountState::remounted_read_only : MountState::working});
  }
}

}  // namespace

MountSurvey::MountSurvey(driver::Host& host) {
  const std::string temporary = host.environment("TMPDIR").value_or("");
  mounts_ = {{temporary.empty() ? "/tmp" : temporary, MountUse::temporary},
             {".", MountUse::working}};
  add_mounts_in_doubt(host, mounts_);
  std::vector<std::string> paths;
  paths.reserve(mounts_.size());
  for (const Mount& mount : mounts_) paths.push_back(mount.path);
  answers_ = host.ask_file_systems(paths);
}

std::vector<Mount> MountSurvey::finish() {
  const std::vector<driver::FileSystemAnswer> answers = answers_(mount_timeout);
  for (std::size_t place = 0; place < mounts_.size(); ++place) {
    Mount& mount = mounts_[place];
    const driver::FileSystemAnswer& answer = answers[place];
    if (answer.silent) mount.state = MountState::silent;
    if (has(std::array{EIO, ESTALE, ENOTCONN, EHOSTDOWN, ETIMEDOUT, ESHUTDOWN}, answer.error))
      mount.state = MountState::broken;
    // A file system without a limit gives its size as 0, and one without inodes their number.
    if (answer.read_only || answer.size == Bytes{}) continue;
    mount.size = answer.size;
    mount.free = answer.free;
    if (answer.inodes > 0) mount.free_inodes = answer.free_inodes;
  }
  std::erase_if(mounts_, [](const Mount& mount) {
    return mount.use == MountUse::other && mount.state == MountState::working;
  });
  return mounts_;
}

}  // namespace gpuvet::discover
