// Messages of the loader, NVML, nvidia-smi and NVSHMEM.

#include "logs/known_errors.hpp"

namespace gpuvet::logs {
namespace {

constexpr std::array message_table{
    KnownError{0, "libcuda.so.1: cannot open|libcuda.so: cannot open|Found no NVIDIA driver",
               Code::no_driver, Severity::fail,
               "The NVIDIA driver is not installed, or this container was started without it.",
               "install the driver (on Ubuntu, `sudo ubuntu-drivers install`) and reboot, or start "
               "the container with --gpus all."},
    KnownError{
        0,
        "couldn't communicate with the NVIDIA driver|NVML_ERROR_DRIVER_NOT_LOADED|?Driver Not "
        "Loaded",
        Code::no_driver, Severity::fail,
        "The NVIDIA kernel module is not loaded, often after a kernel update or under Secure Boot.",
        "run `sudo modprobe nvidia`; if that fails, check `dkms status` and `mokutil --sb-state`."},
    KnownError{0,
               "Driver/library version mismatch|NVML_ERROR_LIB_RM_VERSION_MISMATCH|NVRM: API "
               "mismatch|RM has detected an NVML/RM version mismatch",
               Code::driver_mismatch, Severity::fail,
               "The driver's libraries were updated, and the old kernel module is still loaded.",
               "reboot, or reload the nvidia modules."},
    KnownError{0,
               "Failed to initialize NVML: Unknown Error|Failed to initialize NVML: Insufficient "
               "Permissions|GPU access blocked by the operating system",
               Code::driver_broken, Severity::fail,
               "The process may not open the GPU's device files. Containers lose them when systemd "
               "reloads its cgroups.",
               "restart the container, and check the permissions of /dev/nvidia*."},
    KnownError{0, "No devices were found", Code::no_gpu, Severity::fail,
               "The driver is loaded but could not start any GPU.",
               "read `sudo dmesg | grep NVRM`; check the power cables and Above 4G Decoding in the "
               "BIOS. Blackwell needs the open kernel module."},
    KnownError{0,
               "GPU is lost|NVML_ERROR_GPU_IS_LOST|fallen off the bus|Unable to determine the "
               "device handle for",
               Code::gpu_lost, Severity::fail, lost_cause, lost_fix},
    KnownError{0, "GPU requires reset|NVML_ERROR_RESET_REQUIRED", Code::gpu_error, Severity::fail,
               "The GPU had a fault and does no work until it is reset.",
               "look for the Xid in `sudo dmesg`, then run `sudo nvidia-smi -r` or reboot."},
    KnownError{
        0,
        "fabric manager NVIDIA GPU driver interface version|Failed to start NVIDIA fabric "
        "manager|Failed to start nvidia-fabricmanager",
        Code::fabric_not_ready, Severity::fail,
        "The fabric manager did not start, most often because its version is not the driver's.",
        "install the nvidia-fabricmanager of exactly the driver's version, and restart it."},
    KnownError{
        0, "?cuMulticastAddDevice failed|?cuMulticastBindMem failed", Code::fabric_not_ready,
        Severity::warn,
        "The switches refused a multicast group (NVLink SHARP), so the fabric manager's state is "
        "stale.",
        "reset the GPUs and restart nvidia-fabricmanager; NCCL_NVLS_ENABLE=0 works round it."},
    KnownError{
        0,
        "nvshmem_malloc found no room|nvshmem malloc failed|nvshmem_malloc failed|nvshmem_malloc "
        "returned NULL|cuMemCreate failed|cuMemAddressReserve failed|reserve static heaps "
        "failed|allocate_physical_memory_to_heap failed|Not enough space for allocating "
        "memory|?symmetric heap allocation failed",
        Code::pe_failed, Severity::warn,
        "NVSHMEM could not get its symmetric heap: the GPU has too little free memory, the heap's "
        "limit is too low, or the driver cannot share such memory between these GPUs.",
        "free GPU memory or run fewer PEs on each GPU; raise NVSHMEM_SYMMETRIC_SIZE, or try "
        "NVSHMEM_DISABLE_CUDA_VMM=1.",
        false, true},
    KnownError{0,
               "libnvshmem_host.so.3: cannot open|Bootstrap unable to load|Bootstrap library "
               "dlopen failed",
               Code::pe_failed, Severity::warn,
               "NVSHMEM's library or its bootstrap plugin is not on the loader's path.",
               "add NVSHMEM's lib folder to LD_LIBRARY_PATH.", false, true},
    KnownError{0, "does not match with NVSHMEM host library version", Code::pe_failed,
               Severity::warn,
               "The program was built against a newer NVSHMEM than the library that was loaded.",
               "load an NVSHMEM of the same major version and the same or a later minor one.",
               false, true},
    KnownError{
        0, "Failed to create shared memory slab|Failed to open shared memory slab|?shm_open failed",
        Code::pe_failed, Severity::warn,
        "NVSHMEM cannot use /dev/shm: it is full or read-only, or a killed run left its file "
        "there.",
        "clear /dev/shm, and give a container more of it (--shm-size).", false, true},
    KnownError{
        0,
        "nvshmem_bootstrap failed|bootstrap_init failed|bootstrap_preinit failed|bootstrap get "
        "unique ID failed|Bootstrap plugin init failed|bootstrap_loader_init returned error",
        Code::pe_failed, Severity::warn, "The PEs could not find each other at start-up.",
        "match NVSHMEM_BOOTSTRAP to the launcher; on one machine set "
        "NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME=lo.",
        false, true},
    KnownError{0, "not supported with limited MPG", Code::pe_failed, Severity::warn,
               "PEs that share a GPU without MPS can put, get and use the global barrier, and "
               "little else.",
               "give each PE its own GPU, or start MPS.", false, true},
    KnownError{
        0,
        "is not accessible, exiting|building transport map failed|rma not supported on transport",
        Code::pe_failed, Severity::warn,
        "Two PEs have no way to each other: no peer access, and no network transport.",
        "give all PEs the same CUDA_VISIBLE_DEVICES, and use GPUs that `gpuvet topo` shows with "
        "peer access."},
    KnownError{
        0, "neither nv_peer_mem|nvidia_peermem detected", Code::pe_failed, Severity::warn,
        "No peer-memory kernel module is loaded, so the network cards cannot reach GPU memory.",
        "run `sudo modprobe nvidia_peermem`; on one machine, NVSHMEM_REMOTE_TRANSPORT=none does "
        "without."},
    KnownError{
        0,
        "GPU cannot map UAR|ibgda_nic_mem_gpu_map failed|ibgda_alloc_and_map_qp_uar with "
        "GPU*|cudaHostRegister with IoMemory failed|init failed for transport: IBGDA",
        Code::pe_failed, Severity::warn,
        "NVSHMEM's IBGDA transport did not start, most often because the driver does not let "
        "the GPU map the adapter's doorbell.",
        "load the nvidia module with NVreg_EnableStreamMemOPs=1 and "
        "NVreg_RegistryDwords=\"PeerMappingOverride=1;\" and reboot, or install GDRCopy and "
        "set NVSHMEM_IBGDA_NIC_HANDLER=cpu."},
    KnownError{0,
               "init failed for remote transport|init failed for transport|Unable to initialize "
               "any transports|nvshmem detect topo failed|nvshmem setup connections failed",
               Code::pe_failed, Severity::warn, "An NVSHMEM network transport did not start.",
               "check `ibv_devinfo` and the nvidia_peermem module; on one machine, set "
               "NVSHMEM_REMOTE_TRANSPORT=none."},
    KnownError{0,
               "NVSHMEM did not start|API called before NVSHMEM initialization|nvshmem "
               "initialization failed|nvshmemi_common_init failed",
               Code::pe_failed, Severity::warn,
               "NVSHMEM was not started, or could not set up its GPU.",
               "call cudaSetDevice and nvshmem_init first, and read the lines before this one with "
               "NVSHMEM_DEBUG=INFO."},
};

constexpr KnownError unrecognised{0,
                                  "",
                                  Code::gpu_error,
                                  Severity::warn,
                                  "gpuvet does not know this error.",
                                  "run `gpuvet check` to see whether the machine is at fault."};

}  // namespace

std::span<const KnownError> library_messages() { return message_table; }

const KnownError& missing_library() { return message_table.front(); }

const KnownError& unknown_error() { return unrecognised; }

}  // namespace gpuvet::logs
