// Codes and names are those of driver_types.h and cuda.h, and messages those of cudaGetErrorString.

#include "logs/known_errors.hpp"
#include "model/values/text.hpp"

namespace gpuvet::logs {
namespace {

constexpr std::string_view sanitize =
    "run the program under `compute-sanitizer`, built with -lineinfo. If `gpuvet check` fails too, "
    "suspect the GPU.";

constexpr std::array cuda_table{
    KnownError{1, "cudaErrorInvalidValue|CUDA_ERROR_INVALID_VALUE|?invalid argument",
               Code::program_error, Severity::warn,
               "A call was given a value out of range: often a size past the end of a buffer, a "
               "host pointer for a device one, or an impossible launch shape.",
               "check the call's pointers, its size in bytes and its direction, and a launch's "
               "block size."},
    KnownError{
        2, "cudaErrorMemoryAllocation|CUDA_ERROR_OUT_OF_MEMORY|?out of memory", Code::out_of_memory,
        Severity::warn,
        "There was not enough free GPU memory, or pinned host memory, for an allocation.",
        "see what holds memory with `nvidia-smi`, free what is no longer needed, or ask for less."},
    KnownError{3, "cudaErrorInitializationError|CUDA_ERROR_NOT_INITIALIZED|?initialization error",
               Code::driver_broken, Severity::warn,
               "CUDA could not start: a kernel module is not loaded or is stuck, or the process "
               "forked after using CUDA.",
               "check that `nvidia-smi` works and /dev/nvidia-uvm exists, reload nvidia_uvm or "
               "reboot, and start child processes by exec or spawn."},
    KnownError{
        4, "cudaErrorCudartUnloading|CUDA_ERROR_DEINITIALIZED|driver shutting down",
        Code::program_error, Severity::warn,
        "CUDA was called while the process was exiting, usually from a static object's destructor.",
        "free CUDA objects before main returns."},
    KnownError{
        9, "cudaErrorInvalidConfiguration|invalid configuration argument|?invalid configuration",
        Code::program_error, Severity::warn,
        "A kernel was launched with an impossible shape: over 1024 threads in a block, a dimension "
        "of zero, or too large a grid.",
        "keep a block to 1024 threads (x times y times z), and use more blocks."},
    KnownError{
        13, "cudaErrorInvalidSymbol|invalid device symbol", Code::program_error, Severity::warn,
        "The symbol is not a __device__ or __constant__ variable of code built for this GPU.",
        "pass the variable itself, not its name or address, and build for this GPU."},
    KnownError{17, "cudaErrorInvalidDevicePointer|invalid device pointer", Code::program_error,
               Severity::warn,
               "The pointer did not come from a device allocation, or was already freed.",
               "free each pointer once, with the call that matches its allocation."},
    KnownError{21, "cudaErrorInvalidMemcpyDirection|invalid copy direction", Code::program_error,
               Severity::warn, "A copy's direction does not match its pointers.",
               "put the destination first, or use cudaMemcpyDefault."},
    KnownError{34, "cudaErrorStubLibrary|CUDA_ERROR_STUB_LIBRARY|driver is a stub library",
               Code::no_driver, Severity::fail,
               "The toolkit's stub libcuda was loaded in place of the driver's.",
               "take the `stubs` folder out of LD_LIBRARY_PATH."},
    KnownError{35,
               "cudaErrorInsufficientDriver|driver version is insufficient|NVIDIA driver on your "
               "system is too old",
               Code::driver_mismatch, Severity::fail,
               "The driver is older than the program's CUDA needs, or is missing. CUDA 11 needs "
               "driver 450, 12 needs 525 and 13 needs 580.",
               "update the driver, or use a build for the CUDA version that `nvidia-smi` shows."},
    KnownError{36,
               "cudaErrorCallRequiresNewerDriver|CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER|not "
               "supported in the installed CUDA driver",
               Code::driver_mismatch, Severity::fail,
               "The program uses a call that is newer than the driver.", "update the driver."},
    KnownError{46, "cudaErrorDevicesUnavailable|CUDA_ERROR_DEVICE_UNAVAILABLE|busy or unavailable",
               Code::gpu_busy, Severity::warn,
               "The GPU takes no further process: it is in exclusive mode and in use, or in "
               "prohibited mode.",
               "wait for the other process, or allow sharing with `sudo nvidia-smi -c DEFAULT`."},
    KnownError{98, "cudaErrorInvalidDeviceFunction|invalid device function", Code::no_kernel_image,
               Severity::warn, "The kernel was not compiled for this GPU's architecture.",
               "rebuild with -arch=native, or with this GPU's sm_ number."},
    KnownError{
        100,
        "cudaErrorNoDevice|CUDA_ERROR_NO_DEVICE|no CUDA-capable device|No CUDA GPUs are available",
        Code::no_gpu, Severity::fail,
        "The driver is there but shows this process no GPU: none is fitted, or "
        "CUDA_VISIBLE_DEVICES or the container hides them.",
        "check `nvidia-smi -L` and CUDA_VISIBLE_DEVICES, and start a container with --gpus all."},
    KnownError{101, "cudaErrorInvalidDevice|CUDA_ERROR_INVALID_DEVICE|invalid device ordinal",
               Code::program_error, Severity::warn,
               "The program asked for a GPU number that it cannot see. Visible GPUs count from 0, "
               "and of MIG instances only one is visible.",
               "compare the number with cudaGetDeviceCount and CUDA_VISIBLE_DEVICES."},
    KnownError{102, "cudaErrorDeviceNotLicensed|CUDA_ERROR_DEVICE_NOT_LICENSED|valid Grid license",
               Code::unsupported, Severity::warn, "This virtual GPU has no licence.",
               "check nvidia-gridd and the licence server."},
    KnownError{
        200, "cudaErrorInvalidKernelImage|CUDA_ERROR_INVALID_IMAGE|device kernel image is invalid",
        Code::no_kernel_image, Severity::warn,
        "The driver cannot read the program's GPU code, which is usually from a newer toolkit.",
        "rebuild with a toolkit no newer than the driver, or update the driver."},
    KnownError{201,
               "cudaErrorDeviceUninitialized|CUDA_ERROR_INVALID_CONTEXT|invalid device context",
               Code::program_error, Severity::warn,
               "The calling thread has no current context, or it was destroyed.",
               "call cudaSetDevice or cuCtxSetCurrent on that thread first."},
    KnownError{
        209,
        "cudaErrorNoKernelImageForDevice|CUDA_ERROR_NO_BINARY_FOR_GPU|no kernel image is available",
        Code::no_kernel_image, Severity::warn,
        "The program was not compiled for this GPU's architecture.",
        "rebuild with -arch=native, or install a build that lists this GPU's sm_ number."},
    KnownError{214,
               "cudaErrorECCUncorrectable|CUDA_ERROR_ECC_UNCORRECTABLE|uncorrectable ECC error",
               Code::memory_ecc, Severity::fail, ecc_cause, ecc_fix, true},
    KnownError{217,
               "cudaErrorPeerAccessUnsupported|CUDA_ERROR_PEER_ACCESS_UNSUPPORTED|peer access is "
               "not supported",
               Code::unsupported, Severity::warn,
               "These two GPUs have no peer access, as with GeForce cards and MIG instances.",
               "ask cudaDeviceCanAccessPeer first, and copy through the host without it; for NCCL "
               "set NCCL_P2P_DISABLE=1."},
    KnownError{218, "cudaErrorInvalidPtx|CUDA_ERROR_INVALID_PTX|PTX JIT compilation failed",
               Code::no_kernel_image, Severity::warn,
               "The driver could not compile the program's PTX for this GPU.",
               "rebuild with machine code for this GPU (-arch=native)."},
    KnownError{
        220,
        "cudaErrorNvlinkUncorrectable|CUDA_ERROR_NVLINK_UNCORRECTABLE|uncorrectable NVLink error",
        Code::nvlink_errors, Severity::fail, nvlink_cause, nvlink_fix, true},
    KnownError{
        221,
        "cudaErrorJitCompilerNotFound|CUDA_ERROR_JIT_COMPILER_NOT_FOUND|PTX JIT compiler library "
        "not found",
        Code::no_kernel_image, Severity::warn,
        "The program has only PTX for this GPU, and the driver's PTX compiler is not installed.",
        "install libnvidia-ptxjitcompiler, or rebuild for this GPU."},
    KnownError{222,
               "cudaErrorUnsupportedPtxVersion|CUDA_ERROR_UNSUPPORTED_PTX_VERSION|compiled with an "
               "unsupported toolchain",
               Code::driver_mismatch, Severity::fail,
               "The program's PTX is from a toolkit newer than the driver.",
               "update the driver, or rebuild with machine code for this GPU (-arch=native)."},
    KnownError{226, "cudaErrorContained|CUDA_ERROR_CONTAINED|Invalid access of peer GPU memory",
               Code::gpu_error, Severity::warn,
               "A kernel made a bad access to a peer's memory over NVLink, or the hardware had a "
               "contained error.",
               "look for Xid lines in `sudo dmesg`, and run `gpuvet check`. If that passes, "
               "suspect the program.",
               true},
    KnownError{304, "cudaErrorOperatingSystem|CUDA_ERROR_OPERATING_SYSTEM|OS call failed",
               Code::unsupported, Severity::warn,
               "The operating system refused a call that CUDA needs, as sandboxes and "
               "locked-memory limits do.",
               "let the process write to /proc/self, as the driver must; check the container's "
               "seccomp profile, its /dev/nvidia* files and `ulimit -l`."},
    KnownError{
        400, "cudaErrorInvalidResourceHandle|CUDA_ERROR_INVALID_HANDLE|invalid resource handle",
        Code::program_error, Severity::warn,
        "A stream or event was destroyed already, or belongs to another GPU than the current one.",
        "create and use each stream and event under the same cudaSetDevice."},
    KnownError{
        401,
        "cudaErrorIllegalState|CUDA_ERROR_ILLEGAL_STATE|cannot be performed in the present state",
        Code::unsupported, Severity::warn,
        "A resource is not in a state for the call. In multicast set-up (NVLink SHARP) that is the "
        "fabric manager's state.",
        "reset the GPUs and restart nvidia-fabricmanager; NCCL_NVLS_ENABLE=0 works round it."},
    KnownError{500, "cudaErrorSymbolNotFound|CUDA_ERROR_NOT_FOUND|named symbol not found",
               Code::program_error, Severity::warn,
               "A kernel or variable of that name is not in the code loaded for this GPU.",
               "check the name's mangling, and build for this GPU."},
    KnownError{
        700,
        "cudaErrorIllegalAddress|CUDA_ERROR_ILLEGAL_ADDRESS|illegal memory access|?illegal address",
        Code::program_error, Severity::warn,
        "A kernel touched memory that is not its own: an index out of bounds, a size in elements "
        "instead of bytes, or a host or freed pointer. The call that reports it is often a later "
        "one.",
        sanitize, true},
    KnownError{701,
               "cudaErrorLaunchOutOfResources|CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES|too many "
               "resources requested",
               Code::program_error, Severity::warn,
               "The block needs more registers than an SM has.",
               "use fewer threads a block, or give the kernel __launch_bounds__."},
    KnownError{702, "cudaErrorLaunchTimeout|CUDA_ERROR_LAUNCH_TIMEOUT|launch timed out",
               Code::unsupported, Severity::warn,
               "A kernel ran for longer than the display's watchdog allows.",
               "use a GPU that drives no screen, or split the work into shorter kernels.", true},
    KnownError{704,
               "cudaErrorPeerAccessAlreadyEnabled|CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED|peer "
               "access is already enabled",
               Code::program_error, Severity::info,
               "Peer access was enabled twice, which is harmless.",
               "treat it as success, and clear it with cudaGetLastError."},
    KnownError{705,
               "cudaErrorPeerAccessNotEnabled|CUDA_ERROR_PEER_ACCESS_NOT_ENABLED|peer access has "
               "not been enabled",
               Code::program_error, Severity::warn,
               "Peer access was disabled without having been enabled.",
               "enable it first; each direction is separate."},
    KnownError{709,
               "cudaErrorContextIsDestroyed|CUDA_ERROR_CONTEXT_IS_DESTROYED|context is destroyed",
               Code::program_error, Severity::warn,
               "The context was destroyed, by cudaDeviceReset for example, while still in use.",
               "release streams, events and memory before resetting the device."},
    KnownError{710, "cudaErrorAssert|CUDA_ERROR_ASSERT|device-side assert", Code::program_error,
               Severity::warn,
               "An assert in a kernel failed, most often on an index or label out of range.",
               "run with CUDA_LAUNCH_BLOCKING=1 to see which kernel, and read the assertion that "
               "it prints.",
               true, false, false,
               "If it happens only on several GPUs, peer copies may be corrupting the indices, as "
               "they do with ACS or the IOMMU on.",
               "run `gpuvet check --only peer`."},
    KnownError{711,
               "cudaErrorTooManyPeers|CUDA_ERROR_TOO_MANY_PEERS|peer mapping resources exhausted",
               Code::unsupported, Severity::warn,
               "Without an NVSwitch a GPU can have eight peers at a time, across all processes.",
               "disable peer access that is no longer needed, or use fewer GPUs together."},
    KnownError{714,
               "cudaErrorHardwareStackError|CUDA_ERROR_HARDWARE_STACK_ERROR|hardware stack error",
               Code::program_error, Severity::warn, "A kernel overran or corrupted its call stack.",
               sanitize, true},
    KnownError{715,
               "cudaErrorIllegalInstruction|CUDA_ERROR_ILLEGAL_INSTRUCTION|an illegal instruction "
               "was encountered",
               Code::program_error, Severity::warn,
               "A kernel ran an instruction that this GPU does not have, or misused one.", sanitize,
               true},
    KnownError{716, "cudaErrorMisalignedAddress|CUDA_ERROR_MISALIGNED_ADDRESS|?misaligned address",
               Code::program_error, Severity::warn,
               "A kernel accessed a value at an address that is no multiple of its size, often "
               "after a pointer cast.",
               sanitize, true},
    KnownError{717,
               "cudaErrorInvalidAddressSpace|CUDA_ERROR_INVALID_ADDRESS_SPACE|not supported on "
               "global/shared address space",
               Code::program_error, Severity::warn,
               "A kernel used an instruction, such as an atomic, on a kind of memory that does not "
               "allow it.",
               sanitize, true},
    KnownError{
        718, "cudaErrorInvalidPc|CUDA_ERROR_INVALID_PC|invalid program counter",
        Code::program_error, Severity::warn,
        "A kernel jumped to a bad address, often through a host function pointer or virtual table.",
        sanitize, true},
    KnownError{
        719, "cudaErrorLaunchFailure|CUDA_ERROR_LAUNCH_FAILED|unspecified launch failure",
        Code::program_error, Severity::warn,
        "A kernel died: from a bad pointer or shared-memory index, or because the GPU faulted.",
        "look for Xid lines in `sudo dmesg`, and run the program under `compute-sanitizer`.", true},
    KnownError{720,
               "cudaErrorCooperativeLaunchTooLarge|CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE|too "
               "many blocks in cooperative launch",
               Code::program_error, Severity::warn,
               "A cooperative launch has more blocks than the GPU can hold at once.",
               "size the grid with cudaOccupancyMaxActiveBlocksPerMultiprocessor."},
    KnownError{721,
               "cudaErrorTensorMemoryLeak|CUDA_ERROR_TENSOR_MEMORY_LEAK|tensor memory not "
               "completely freed",
               Code::program_error, Severity::warn,
               "A kernel ended without freeing its tensor memory.",
               "free it on every path out of the kernel.", true},
    KnownError{800, "cudaErrorNotPermitted|CUDA_ERROR_NOT_PERMITTED|?operation not permitted",
               Code::unsupported, Severity::warn,
               "The call is not allowed here: in a stream callback, or without a permission.",
               "move it out of any callback, and check the container's permissions."},
    KnownError{801, "cudaErrorNotSupported|CUDA_ERROR_NOT_SUPPORTED|?operation not supported",
               Code::unsupported, Severity::warn,
               "This GPU or its mode (vGPU, MIG, WSL2, confidential) does not support the call.",
               "do without the feature, or use a whole GPU on native Linux."},
    KnownError{802,
               "cudaErrorSystemNotReady|CUDA_ERROR_SYSTEM_NOT_READY|system not yet initialized",
               Code::fabric_not_ready, Severity::fail,
               "The NVSwitch fabric has not been set up: the fabric manager is missing, stopped, "
               "or of another version than the driver.",
               "install the nvidia-fabricmanager of exactly the driver's version, and run `sudo "
               "systemctl restart nvidia-fabricmanager`. In a cloud guest, ask the provider."},
    KnownError{803,
               "cudaErrorSystemDriverMismatch|CUDA_ERROR_SYSTEM_DRIVER_MISMATCH|unsupported "
               "display driver / cuda driver combination",
               Code::driver_mismatch, Severity::fail,
               "The libcuda that was loaded does not match the kernel module: the driver was "
               "updated without a reboot, or a container's compat library comes first.",
               "reboot after an update, and take any cuda/compat folder out of the loader's path."},
    KnownError{804,
               "cudaErrorCompatNotSupportedOnDevice|CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE|"
               "forward compatibility was attempted",
               Code::driver_mismatch, Severity::fail,
               "The driver is too old for this CUDA, and the compat library that would bridge the "
               "gap does not serve this GPU.",
               "update the host's driver, or remove the cuda-compat package."},
    KnownError{805,
               "cudaErrorMpsConnectionFailed|CUDA_ERROR_MPS_CONNECTION_FAILED|MPS client failed to "
               "connect",
               Code::unsupported, Severity::warn, "The MPS daemon cannot be reached.",
               "restart nvidia-cuda-mps-control, or unset CUDA_MPS_PIPE_DIRECTORY."},
    KnownError{810,
               "cudaErrorMpsClientTerminated|CUDA_ERROR_MPS_CLIENT_TERMINATED|MPS client has been "
               "terminated",
               Code::unsupported, Severity::warn, "The MPS server ended this client.",
               "read the MPS server's log.", true},
    KnownError{900,
               "cudaErrorStreamCaptureUnsupported|CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED|not "
               "permitted when stream is capturing",
               Code::program_error, Severity::warn,
               "A call that allocates or waits was made while a graph was being captured.",
               "move it before or after the capture."},
    KnownError{911,
               "cudaErrorExternalDevice|CUDA_ERROR_EXTERNAL_DEVICE|external entity outside of CUDA",
               Code::gpu_error, Severity::warn,
               "A device that shares memory or signals with the GPU reported an error.",
               "read that device's log, and restart the process.", true},
    KnownError{
        999, "cudaErrorUnknown|CUDA_ERROR_UNKNOWN|?unknown error", Code::gpu_error, Severity::warn,
        "The driver is in a bad state, as after a suspend or after a GPU has fallen off the bus.",
        "look for Xid lines in `sudo dmesg`, then reload nvidia_uvm or reboot.", true},
};

}  // namespace

std::span<const KnownError> cuda_errors() { return cuda_table; }

std::string_view name_of_error(const KnownError& known) {
  const auto spellings = split(known.spellings, '|');
  return spellings.size() > 1 && spellings[1].starts_with("CUDA_") ? spellings[1] : spellings[0];
}

const KnownError* find_cuda_error(int code) {
  const auto* found = std::find_if(cuda_table.begin(), cuda_table.end(),
                                   [&](const KnownError& known) { return known.number == code; });
  return found == cuda_table.end() ? nullptr : found;
}

}  // namespace gpuvet::logs
