// The WARN lines of NCCL 2.12 to 2.30 that have a known cure, and PyTorch's words for them.

#include "logs/known_errors.hpp"

namespace gpuvet::logs {
namespace {

constexpr std::array nccl_table{
    KnownError{.spellings =
                   "no socket interface found|NET/Socket : no interface found|No usable listening "
                   "interface found|NET/IB : No IP interface found|verify NCCL_OOB_NET_IFNAME",
               .code = Code::nccl_failed,
               .severity = Severity::warn,
               .cause = "NCCL found no network interface to start through, most often because "
                        "NCCL_SOCKET_IFNAME names one that this node lacks.",
               .fix = "set NCCL_SOCKET_IFNAME to an interface that `ip -br addr` shows as up on "
                      "every node, or unset it.",
               .surroundings = true},
    KnownError{
        .spellings =
            "failed to extend /dev/shm*|Error while creating shared memory segment|failed to "
            "create shared memory file|posix_fallocate failed|Call to posix_fallocate failed",
        .code = Code::nccl_failed,
        .severity = Severity::warn,
        .cause = "/dev/shm is too small for NCCL, as it is by default in a container.",
        .fix = "start the container with --shm-size=1g or --ipc=host; in Kubernetes, mount an "
               "emptyDir with medium Memory at /dev/shm.",
        .surroundings = true},
    KnownError{.spellings = "Error while attaching to shared memory segment",
               .code = Code::nccl_failed,
               .severity = Severity::warn,
               .cause = "One rank cannot open another's file in /dev/shm: they are in different "
                        "containers, or systemd removed it when a login ended.",
               .fix = "share /dev/shm among the ranks (--ipc=host), and set RemoveIPC=no in "
                      "/etc/systemd/logind.conf.",
               .surroundings = true},
    KnownError{.spellings = "Duplicate GPU detected|Multiple Ranks are using the same GPU",
               .code = Code::nccl_failed,
               .severity = Severity::warn,
               .cause = "Two ranks chose the same GPU.",
               .fix = "start at most one rank a GPU, and call cudaSetDevice or "
                      "torch.cuda.set_device with the local rank before the first collective.",
               .surroundings = true},
    KnownError{
        .spellings = "socketStartConnect: Connect to|socketStartConnect: "
                     "exceeded|socketPollConnect: Connect to|socketPollConnect: "
                     "exceeded|socketPollConnect poll|ncclOsSocketPollConnect to|Call to connect "
                     "returned|Net : Connect to|error encountered when getting address info",
        .code = Code::nccl_failed,
        .severity = Severity::warn,
        .cause = "A rank cannot reach another over TCP: NCCL chose an interface that does not join "
                 "the nodes, a firewall is in the way, or the other rank has died.",
        .fix = "set NCCL_SOCKET_IFNAME to the interface that joins the nodes, open its TCP ports "
               "between them, and read the other rank's log.",
        .surroundings = true},
    KnownError{
        .spellings =
            "Call to ibv_reg_mr failed|Call to ibv_reg_mr_iova2 failed|Call to ibv_reg_dmabuf_mr "
            "failed|Call to ibv_create_cq failed|Call to ibv_create_qp failed",
        .code = Code::nccl_failed,
        .severity = Severity::warn,
        .cause = "The adapter could not pin memory, most often because the limit on locked memory "
                 "is low.",
        .fix = "make `ulimit -l` unlimited where the job runs: --ulimit memlock=-1 in Docker, "
               "LimitMEMLOCK=infinity for slurmd.",
        .surroundings = true,
        .other_cause =
            "With 'Bad address' or 'Invalid argument', the adapter cannot reach GPU memory.",
        .other_fix = "run `sudo modprobe nvidia-peermem`; NCCL_NET_GDR_LEVEL=LOC works round it."},
    KnownError{.spellings = "Call to ibv_modify_qp failed",
               .code = Code::nccl_failed,
               .severity = Severity::warn,
               .cause = "Two adapters could not connect. On RoCE, the GID index is wrong or the "
                        "two have no route to each other.",
               .fix = "unset NCCL_IB_GID_INDEX or take it from `show_gids`, list only the fabric's "
                      "adapters in NCCL_IB_HCA, and try the pair with `ib_write_bw`.",
               .surroundings = true},
    KnownError{
        .spellings =
            "Attempted to connect incompatible devices|Attempted to merge incompatible "
            "devices|device is incompatible with the local|Detected mixed local Net device counts",
        .code = Code::nccl_failed,
        .severity = Severity::warn,
        .cause = "The ranks use different kinds or numbers of adapters, such as InfiniBand beside "
                 "RoCE, or a port is down on one node.",
        .fix = "compare `ibstat` on the nodes, and list only the fabric's adapters in NCCL_IB_HCA.",
        .surroundings = true},
    KnownError{
        .spellings = "NET/IB : Unable to open device|NET/IB : Unable to query device|Call to "
                     "ibv_open_device failed",
        .code = Code::nccl_failed,
        .severity = Severity::warn,
        .cause = "NCCL sees an adapter that it may not open.",
        .fix = "give the container /dev/infiniband, or leave that adapter out of NCCL_IB_HCA.",
        .surroundings = true},
    KnownError{
        .spellings = "Failed to initialize any NET plugin|Error: network IB not found|Error: "
                     "network AWS Libfabric not found|aws-ofi-nccl initialization failed",
        .code = Code::nccl_failed,
        .severity = Severity::warn,
        .cause = "The network that NCCL_NET or a plug-in asks for did not start.",
        .fix = "unset NCCL_NET, or check the plug-in's path and that `ibv_devinfo` or `fi_info` "
               "lists the adapters.",
        .surroundings = true},
    KnownError{
        .spellings = "async fatal event|communicator encountered a fatal error|Got async event : "
                     "port error|Got async event: port error|async event: port error|Got async "
                     "event : local catastrophic error",
        .code = Code::network_failed,
        .severity = Severity::warn,
        .cause = "A network port went down, or its adapter had a fatal error, during the job.",
        .fix = "run `gpuvet check --only nic,health` on that node, and look at its cable and the "
               "switch's port."},
    KnownError{.spellings = "Mismatched NCCL version detected",
               .code = Code::nccl_failed,
               .severity = Severity::warn,
               .cause = "The ranks loaded different releases of NCCL.",
               .fix = "use the same image or environment on every node.",
               .surroundings = true},
    KnownError{.spellings = "Message truncated : received|message truncated : receiving|collective "
                            "mismatch error|Detected mismatch between collectives|Bootstrap Root : "
                            "mismatch in|ranks has already checked in",
               .code = Code::nccl_failed,
               .severity = Severity::warn,
               .cause = "The ranks disagree: they called different collectives or sizes, or have "
                        "different NCCL settings, releases or rank numbers.",
               .fix = "give every rank the same environment, and compare their calls with "
                      "TORCH_DISTRIBUTED_DEBUG=DETAIL.",
               .surroundings = true},
    KnownError{
        .spellings = "No algorithm/protocol available|no algorithm/protocol available "
                     "for|Unrecognized element token|Unrecognized prefix token",
        .code = Code::nccl_setting,
        .severity = Severity::warn,
        .cause = "NCCL_ALGO or NCCL_PROTO is misspelt, or leaves no way to run this collective.",
        .fix = "unset both.",
        .surroundings = true},
    KnownError{.spellings = "Could not find real path of /sys*|Could not find any local path from "
                            "gpu|XML Topology has wrong version|XML Import Channel|Attribute busid "
                            "of node|Could not find NET with id",
               .code = Code::nccl_failed,
               .severity = Severity::warn,
               .cause = "NCCL cannot work out the wiring: /sys is hidden or incomplete, or "
                        "NCCL_TOPO_FILE describes another machine.",
               .fix = "unset NCCL_TOPO_FILE and NCCL_GRAPH_FILE or use the provider's, mount /sys "
                      "in the container, and update NCCL.",
               .surroundings = true},
    KnownError{
        .spellings = "P2P is disabled between NVLINK connected GPUs",
        .code = Code::nvlink_down,
        .severity = Severity::warn,
        .cause = "NVLink joins two GPUs and the driver refuses peer access between them, which "
                 "points to a link or the fabric manager.",
        .fix = "run `gpuvet check --only peer,health`. NCCL_IGNORE_DISABLED_P2P=1 works round it."},
    KnownError{.spellings = "exceeds device/fn maxSharedMem",
               .code = Code::nccl_failed,
               .severity = Severity::warn,
               .cause = "This version of NCCL asks for more shared memory than the GPU has.",
               .fix = "update NCCL; on RTX 50 cards, to 2.26 or later.",
               .surroundings = true},
    KnownError{
        .spellings = "Cuda failure 800 'operation not permitted|MNNVL (cliqueSize*|MNNVL is "
                     "available but not working",
        .code = Code::nccl_failed,
        .severity = Severity::warn,
        .cause =
            "NVLink between nodes is offered, and the job has no IMEX channel to use it through.",
        .fix = "check `nvidia-imex-ctl -N` and /dev/nvidia-caps-imex-channels. NCCL_MNNVL_ENABLE=0 "
               "works round it.",
        .surroundings = true},
    KnownError{
        .spellings =
            "Could not find a path for pattern|Got async event : GID table change|GID table "
            "changed|Got async event : client reregistration|async event: client reregistration",
        .code = Code::nccl_failed,
        .severity = Severity::info,
        .cause = "NCCL mentions this and goes on.",
        .fix = "nothing."},
    KnownError{
        .spellings =
            "Watchdog caught collective operation timeout|Exception (either an error or timeout) "
            "detected by watchdog|Timeout at NCCL work|watchdog got stuck for|Test timeout",
        .code = Code::nccl_failed,
        .severity = Severity::warn,
        .cause = "A collective waited for a rank that never came. That is a symptom: the rank "
                 "died, hung, was slow or called another collective.",
        .fix = "find the rank that does not report the time-out, and give gpuvet its log and its "
               "node's `dmesg`. With TORCH_NCCL_TRACE_BUFFER_SIZE=2000 and "
               "TORCH_NCCL_DUMP_ON_TIMEOUT=1, PyTorch records what each rank called.",
        .other_cause =
            "If it hangs in the very first collective, peer copies or the network do not work.",
        .other_fix = "run `gpuvet check --only peer,nccl`.",
        .is_symptom = true},
    KnownError{
        .spellings =
            "Connection closed by remote peer|ncclRemoteError|remote process exited or there was a "
            "network error|socketProgressOpt: Call to recv from|ncclOsSocketProgressOpt: Call to",
        .code = Code::nccl_failed,
        .severity = Severity::warn,
        .cause = "Another rank died, or the network to it failed. This rank only noticed.",
        .fix = "find the rank whose error comes first, and give gpuvet its log and its node's "
               "`dmesg`.",
        .is_symptom = true},
    KnownError{.spellings = "ncclUnhandledCudaError|ncclSystemError|ncclInternalError|"
                            "ncclInvalidUsage|Test NCCL failure|NCCL error in|NCCL error: "
                            "unhandled|NCCL error: internal|NCCL error: invalid usage",
               .code = Code::nccl_failed,
               .severity = Severity::warn,
               .cause = "NCCL failed, and this line does not say why.",
               .fix = "run again with NCCL_DEBUG=INFO, and give gpuvet the whole log.",
               .surroundings = true,
               .is_symptom = true},
};

}  // namespace

std::span<const KnownError> nccl_messages() { return nccl_table; }

}  // namespace gpuvet::logs
