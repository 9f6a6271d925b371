// Errors that mean something else inside NCCL than in a user's own call.

#include "logs/known_errors.hpp"
#include "model/values/text.hpp"

namespace gpuvet::logs {
namespace {

constexpr KnownError nvls_refused{
    .code = Code::nvls_broken,
    .severity = Severity::fail,
    .cause =
        "The fabric manager or an NVSwitch will not set up multicast (NVLink SHARP). That follows "
        "when the fabric manager is restarted without a reset of the GPUs.",
    .fix =
        "stop all GPU jobs and nvidia-fabricmanager, run `sudo nvidia-smi -r` and start it again, "
        "or reboot. Until then, NCCL_NVLS_ENABLE=0 lets jobs run."};
constexpr KnownError peer_mapping_refused{
    .code = Code::nccl_failed,
    .severity = Severity::warn,
    .cause =
        "NCCL could not map another GPU's memory: the driver offers peer access that does not work "
        "here, or the ranks' containers do not see each other's GPUs.",
    .fix =
        "run `gpuvet check --only peer`, and give all ranks the same GPUs and --ipc=host. "
        "NCCL_P2P_DISABLE=1 works round it.",
    .surroundings = true};
constexpr KnownError host_memory_refused{.code = Code::nccl_failed,
                                         .severity = Severity::warn,
                                         .cause =
                                             "NCCL could not get or share pinned host memory, as "
                                             "in a container or a guest without NUMA support.",
                                         .fix =
                                             "set NCCL_CUMEM_HOST_ENABLE=0, or start the container "
                                             "with --cap-add SYS_NICE, and update NCCL.",
                                         .surroundings = true};
constexpr KnownError launch_refused{
    .code = Code::nccl_failed,
    .severity = Severity::warn,
    .cause =
        "The driver refused NCCL's own kernel, most often because this version of NCCL is older "
        "than the GPU or built for another CUDA.",
    .fix = "update NCCL, to a build for a CUDA that the driver supports.",
    .surroundings = true};
constexpr KnownError call_refused{
    .code = Code::nccl_failed,
    .severity = Severity::warn,
    .cause = "The driver refused a call inside NCCL, which is seldom the program's mistake.",
    .fix =
        "run again with NCCL_DEBUG=INFO and give gpuvet the whole log, which names the place. Try "
        "NCCL_NVLS_ENABLE=0 and a newer NCCL.",
    .surroundings = true,
    .is_symptom = true};
constexpr KnownError retries_ran_out{
    .code = Code::network_failed,
    .severity = Severity::warn,
    .cause =
        "An adapter got no answer from the other end: a link is down or flapping, the other rank "
        "died, or on RoCE the two have no route or lose packets.",
    .fix =
        "read the other node's log first. Then compare `ibstat` on both, try the pair with "
        "`ib_write_bw`, and on RoCE check NCCL_IB_GID_INDEX and flow control."};
constexpr KnownError adapter_access_refused{
    .code = Code::network_failed,
    .severity = Severity::warn,
    .cause =
        "An adapter could not reach the memory that it was given, most often GPU memory behind ACS "
        "or an IOMMU.",
    .fix =
        "turn ACS off or boot with iommu=pt, and check nvidia-peermem. NCCL_NET_GDR_LEVEL=LOC "
        "works round it."};
constexpr KnownError transfer_flushed{
    .code = Code::network_failed,
    .severity = Severity::warn,
    .cause =
        "A transfer between nodes failed, perhaps after an earlier error on the same connection.",
    .fix = "find the first such line on either node, and run `gpuvet check --only nic` on both.",
    .is_symptom = true};

bool mentions_any(std::string_view line, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(line, part); });
}

/// By ibv_wc_status, which releases print as "error 12", "status=12" or its name.
const KnownError* completion_error(std::string_view line) {
  if (mentions_any(line, {"error 12,", "status=12 ", "retry_exc_err"})) return &retries_ran_out;
  if (mentions_any(line, {"error 4,", "status=4 ", "loc_prot_err", "error 10,", "status=10 ",
                          "rem_access_err", "error 11,", "status=11 ", "rem_op_err"}))
    return &adapter_access_refused;
  return &transfer_flushed;
}

}  // namespace

const KnownError* find_nccl_error(std::string_view line) {
  if (contains(line, "net/ib") && contains(line, "got completion")) return completion_error(line);
  if (contains(line, "failed to bind nvlink sharp")) return &nvls_refused;
  // The other codes, such as a lack of memory, mean the same wherever they arise.
  const bool vague =
      contains(line, "cuda failure ") &&
      mentions_any(line,
                   {"'invalid argument'", "'operation not supported'", "'unknown error'",
                    "'invalid resource handle'", "'invalid device ordinal'", "illegal state",
                    "cannot be performed in the present state", "peer access is not supported"});
  if (!vague) return nullptr;
  if (!contains(line, "nccl warn ")) {
    // PyTorch repeats NCCL's last line without its place.
    return line.starts_with("cuda failure ") && !contains(line, ":") ? &call_refused : nullptr;
  }
  if (contains(line, "nvls.cc")) return &nvls_refused;
  if (contains(line, "p2p.cc")) return &peer_mapping_refused;
  if (mentions_any(line, {"shm.cc", "shmutils.cc"})) return &host_memory_refused;
  return contains(line, "enqueue.cc") ? &launch_refused : &call_refused;
}

}  // namespace gpuvet::logs
