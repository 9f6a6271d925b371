// Whether a kernel can hand transfers to the adapter itself, as DeepEP's do. The needs of IBGDA are
// from DeepEP's docs/nvshmem.md and NVSHMEM's ibgda.cpp, and those of GIN from the page on the
// device API in NCCL 2.30's user guide. Only settings are read, and neither library is started.

#include "discover/sysfs.hpp"
#include "logs/pattern.hpp"
#include "model/values/text.hpp"

namespace gpuvet::discover {
namespace {

/// Whether a version such as "6.8.0-51-generic" is known, and is below `least`.
bool is_below(std::string_view version, const std::vector<int>& least) {
  std::vector<int> parts;
  for (const std::string_view part : split(split(version, '-').front(), '.'))
    parts.push_back(parse_number<int>(part).value_or(0));
  return !version.empty() && parts < least;
}

/// The file of rdma-core 44.0 is libibverbs.so.1.14.44.0.
std::string rdma_core_version(driver::Host& host) {
  static const logs::Pattern version(R"(\.so\.1\.\d+\.(?P<release>\d+\.\d+)$)");
  for (const char* folder : {"lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu", "lib64"}) {
    const std::string file =
        host.resolve(fmt::format("/usr/{}/libibverbs.so.1", folder)).value_or("");
    if (const auto found = version.find(file)) return std::string((*found)["release"]);
  }
  return {};
}

bool lets_gpu_ring_doorbells(driver::Host& host) {
  static const logs::Pattern mapping(R"(PeerMappingOverride=(?:0x)?1\b)");
  const std::string options = host.read("/proc/driver/nvidia/params").value_or("");
  return contains(options, "EnableStreamMemOPs: 1") && mapping.occurs_in(options);
}

void need(Readiness& readiness, bool met, const char* what) {
  if (!met) readiness.missing.emplace_back(what);
  readiness.ready = readiness.missing.empty();
}

}  // namespace

void describe_gpu_driven_rdma(driver::Host& host, Machine& machine) {
  // With adapters and no word from CUDA, it is unknown whether they reach GPU memory.
  if (machine.gpus.empty() || (!machine.nics.empty() && machine.gpu_direct == GpuDirect::unknown))
    return;

  Readiness both;
  const bool has_mlx5 =
      std::ranges::count(active_network_ports(machine.nics), "mlx5_core", &Nic::driver) > 0;
  need(both, has_mlx5, "an active port on a ConnectX or BlueField adapter (mlx5)");
  need(both, machine.gpus.front().compute_capability >= 70, "a GPU of Volta or later");
  need(both, machine.gpu_direct != GpuDirect::none,
       "GPUDirect RDMA, from NVIDIA's open kernel modules or nvidia-peermem");
  machine.ibgda = machine.gin = both;
  if (!has_mlx5) return;

  need(*machine.ibgda, lets_gpu_ring_doorbells(host) || host.resolve("/dev/gdrdrv"),
       "the driver options NVreg_EnableStreamMemOPs=1 and "
       "NVreg_RegistryDwords='PeerMappingOverride=1;', or else GDRCopy's /dev/gdrdrv");

  const std::string kernel = host.read("/proc/sys/kernel/osrelease").value_or("");
  need(*machine.gin, machine.gpu_direct != GpuDirect::dma_buf || !is_below(trim(kernel), {6, 1}),
       "Linux 6.1 or later, or else nvidia-peermem");
  need(*machine.gin, !is_below(machine.driver_version, {510, 40, 3}), "driver 510.40.3 or later");
  need(*machine.gin, !is_below(rdma_core_version(host), {44}), "rdma-core 44 or later");
}

}  // namespace gpuvet::discover
