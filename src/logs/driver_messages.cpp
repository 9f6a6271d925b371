// The words are those of nv.c and nv-pci.c in NVIDIA's open kernel modules, of the fabric manager
// and of the mlx5 driver.

#include "logs/known_errors.hpp"

namespace gpuvet::logs {
namespace {

constexpr std::array driver_table{
    KnownError{0, "RmInitAdapter failed|rm_init_adapter failed", Code::gpu_missing, Severity::fail,
               "The driver found this GPU on the bus and could not start it.",
               "power-cycle the machine, and check the GPU's power cables and Above 4G Decoding in "
               "the BIOS. If other GPUs of its kind start and it does not, have it replaced."},
    KnownError{0,
               "BAR0 is 0M|BAR1 is 0M|BAR2 is 0M|BAR3 is 0M|BAR4 is 0M|BAR5 is 0M|Failed to "
               "re-allocate BAR1|is a 64-bit BAR mapped above 4GB",
               Code::gpu_missing, Severity::fail, no_bar_cause, no_bar_fix},
    KnownError{0, "requires use of the NVIDIA open kernel modules", Code::driver_mismatch,
               Severity::fail, "This GPU works only with NVIDIA's open kernel modules.",
               "install the driver's -open package, and reboot."},
    KnownError{0,
               "installed in this system is not supported by*|NVRM: ignoring the legacy GPU|is not "
               "supported by open nvidia.ko",
               Code::driver_mismatch, Severity::fail, "This driver does not support this GPU.",
               "install a driver that lists it. GPUs older than Turing need the proprietary kernel "
               "module."},
    KnownError{
        0, "NVIDIA probe routine was not called for", Code::no_driver, Severity::warn,
        "Another driver, such as nouveau or vfio-pci, holds a GPU.",
        "see which with `lspci -k`. If that is not meant, blacklist it, rebuild the initramfs "
        "and reboot."},
    KnownError{0, "GPU does not have the necessary power cables connected", Code::gpu_error,
               Severity::fail, "The GPU's auxiliary power is not connected.",
               "connect all of its power cables."},
    KnownError{0, "infoROM is corrupted", Code::gpu_error, Severity::warn,
               "The flash memory that keeps the GPU's record of errors and repairs is corrupt.",
               "power-cycle the machine. If it stays, have the InfoROM flashed again or the GPU "
               "replaced."},
    KnownError{
        0, "detected invalid context, skipping further processing", Code::gpu_error, Severity::info,
        "The peermem module was told of memory that it had already released, as happens when "
        "a job ends.",
        "nothing; newer drivers no longer log it."},
    KnownError{0, "NV_WARN_NOTHING_TO_DO", Code::fabric_not_ready, Severity::warn,
               "The fabric manager found no NVSwitch.",
               "on a machine without NVSwitches, disable nvidia-fabricmanager. Otherwise look for "
               "them in `lspci`, and pass them through to a virtual machine too."},
    KnownError{0,
               "NVLink initialization failed for*|failed to train all the*|trunk NVLinks "
               "failed*|Fabric Manager detected GPU NVLink fatal error",
               Code::nvlink_down, Severity::fail,
               "NVLinks between the GPUs and the switches did not come up, or went down.",
               "power-cycle the machine. If it recurs, have the board serviced."},
    KnownError{0,
               "failed to allocate handle (client) to NVIDIA GPU driver|failed to acquire required "
               "privileges to access NVSwitch|failed to open NVSwitch*",
               Code::fabric_not_ready, Severity::fail,
               "The fabric manager cannot reach the driver or the switches.",
               "check that `nvidia-smi` works, and run nvidia-fabricmanager as root on the host."},
    KnownError{0, "Detected insufficient power on the PCIe slot", Code::nic_errors, Severity::info,
               "The slot advertises less power than the network adapter may draw.",
               "nothing, unless its port also goes down."},
};

}  // namespace

std::span<const KnownError> driver_messages() { return driver_table; }

}  // namespace gpuvet::logs
