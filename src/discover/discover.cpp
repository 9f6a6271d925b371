#include "discover/discover.hpp"

#include <fmt/format.h>

#include "driver/devices.hpp"
#include "model/topology.hpp"

namespace gpuvet::discover {
namespace {

void read_attributes(const cu::Table& cuda, cu::Device device, Gpu& gpu) {
  namespace attribute = cu::attribute;
  // Required attributes have been there since before CUDA 11, so an error is the GPU's.
  const auto required = [&](int which) {
    int value = 0;
    cuda.device_get_attribute(&value, which, device).check(gpu.index);
    return value;
  };
  const auto positive = [&](int which, int unit) -> std::optional<int> {
    int value = 0;
    if (!cuda.device_get_attribute(&value, which, device).ok() || value <= 0) return std::nullopt;
    return value / unit;
  };
  const auto limit = [&](int which) { return static_cast<std::uint32_t>(required(which)); };
  const auto shape = [&](int x) { return Shape{limit(x), limit(x + 1), limit(x + 2)}; };

  gpu.compute_capability =
      required(attribute::capability_major) * 10 + required(attribute::capability_minor);
  gpu.sm_count = required(attribute::multiprocessors);
  gpu.limits = {limit(attribute::max_threads_per_block), shape(attribute::max_block_x),
                shape(attribute::max_grid_x)};
  gpu.integrated = required(attribute::integrated) != 0;
  gpu.ecc = required(attribute::ecc_enabled) != 0;
  gpu.max_sm_clock_mhz = positive(attribute::clock_khz, 1000);
  gpu.max_memory_clock_mhz = positive(attribute::memory_clock_khz, 1000);
  gpu.memory_bus_bits = positive(attribute::memory_bus_bits, 1);
  if (const auto cache = positive(attribute::l2_cache_bytes, 1)) {
    gpu.l2_cache = Bytes{static_cast<std::uint64_t>(*cache)};
  }
  const int mode = required(attribute::compute_mode);
  gpu.compute_mode = mode == 2 ? ComputeMode::prohibited : ComputeMode::exclusive;
  if (mode == 0) gpu.compute_mode = ComputeMode::shared;
}

Gpu read_cuda_device(const cu::Table& cuda, cu::Device device, int index) {
  Gpu gpu{.index = index};
  std::array<char, 256> text{};
  cuda.device_get_name(text.data(), text.size() - 1, device).check(index);
  gpu.name = text.data();
  gpu.uuid = driver::uuid_of(cuda, device, index);
  if (gpu.uuid.starts_with("MIG-")) gpu.mig = true;
  if (cuda.device_get_pci_bus_id(text.data(), text.size() - 1, device).ok()) {
    gpu.address = sysfs_address(text.data());
  }
  std::size_t memory = 0;
  cuda.device_total_mem(&memory, device).check(index);
  gpu.memory = Bytes{memory};
  read_attributes(cuda, device, gpu);
  return gpu;
}

std::string refusal_between(const Monitor& monitor, const Gpu& from, const Gpu& to) {
  constexpr auto reasons =
      names("", "chipset not supported", "GPU not supported", "topology not supported",
            "disabled by a driver option", "not supported");
  const Monitor::Known* source = monitor.find(from);
  const Monitor::Known* target = monitor.find(to);
  if (source == nullptr || target == nullptr) return {};
  const NvmlDevice& device = source->device;
  const auto status =
      device.ask<int>(device.nvml.get_p2p_status, target->device.handle(), nvml::p2p_read);
  const auto index = static_cast<std::size_t>(status.value_or(0));
  return index < reasons.size() ? std::string(reasons[index]) : "";
}

/// A GPU whose links never came up can deny having any. Another GPU of the same model shows that
/// this driver can tell, so that means none, not unknown.
void note_missing_links(std::vector<Gpu>& gpus) {
  for (Gpu& gpu : gpus) {
    if (gpu.nvlinks || !gpu.nvml_index) continue;
    const auto linked_twin = [&](const Gpu& other) {
      return other.name == gpu.name && active_nvlinks(other) > 0;
    };
    if (std::any_of(gpus.begin(), gpus.end(), linked_twin)) gpu.nvlinks.emplace();
  }
}

/// As CUDA numbers GPUs of one model.
void number_by_address(std::vector<Gpu>& gpus) {
  std::ranges::stable_sort(gpus, {}, &Gpu::address);
  for (int index = 0; Gpu & gpu : gpus) gpu.index = index++;
}

class Discoverer {
 public:
  Discoverer(driver::Platform& platform, const Monitor& monitor,
             const std::function<void(const std::string&)>& announce)
      : platform_(platform), cuda_(platform.cuda), monitor_(monitor), announce_(announce) {}

  Discovery run(Source source) {
    Machine& machine = found_.machine;
    machine.simulation = platform_.simulation;
    machine.scale = platform_.scale;
    describe_host(*platform_.host, machine);
    read_versions();
    // Starting CUDA tells why the driver does not answer.
    if (monitor_.known().empty()) source = Source::cuda;
    if (source == Source::cuda && !platform_.cuda_error.empty()) {
      found_.failures.push_back({.kind = FailureKind::no_library,
                                 .step = "loading the CUDA driver",
                                 .call = "dlopen",
                                 .message = platform_.cuda_error});
    }
    if (source == Source::nvml || !found_.failures.empty() ||
        !attempt("starting the CUDA driver", [&] { list_gpus(); })) {
      list_gpus_by_nvml();
    }
    if (source == Source::nvml) number_by_address(machine.gpus);
    for (Gpu& gpu : machine.gpus) {
      announce_(fmt::format("asking NVML about GPU {}", gpu.index));
      complete(gpu);
    }
    note_missing_links(machine.gpus);
    announce_("asking about peer access");
    find_peers();
    find_unseen();
    describe_nics(*platform_.host, supports_dma_buf(), machine);
    describe_gpu_driven_rdma(*platform_.host, machine);
    return found_;
  }

 private:
  bool attempt(const std::string& stage, const std::function<void()>& work) {
    announce_(stage);
    try {
      work();
      return true;
    } catch (const driver::CallError& error) {
      found_.failures.push_back(driver::failure_from(cuda_, error));
      found_.failures.back().step = stage;
      return false;
    }
  }

  void read_versions() {
    Machine& machine = found_.machine;
    if (int version = 0; cuda_.driver_get_version(&version).ok() && version > 0) {
      machine.cuda_version = version;
    }
    machine.nvml_error = monitor_.error();
    if (!machine.nvml_error.empty()) return;
    machine.driver_version = driver_version(platform_.nvml);
    if (nvml::ConfidentialState state{}; platform_.nvml.get_conf_compute_state(&state).ok()) {
      machine.confidential = state.feature != 0;
    }
    // Protected PCIe, the confidential mode of a whole board, leaves that feature off.
    nvml::ConfidentialSettings settings{.version = nvml::version_of<nvml::ConfidentialSettings>(1)};
    if (platform_.nvml.get_conf_compute_settings(&settings).ok() && settings.multi_gpu_mode != 0) {
      machine.confidential = true;
    }
  }

  void list_gpus() {
    cuda_.init(0).check(-1);
    int count = 0;
    cuda_.device_get_count(&count).check(-1);
    if (count == 0) driver::Result{cu::error::no_device, cuda_.init.symbol}.check(-1);
    for (int index = 0; index < count; ++index) {
      attempt(fmt::format("asking CUDA about GPU {}", index), [&] {
        cu::Device device = 0;
        cuda_.device_get(&device, index).check(index);
        found_.machine.gpus.push_back(read_cuda_device(cuda_, device, index));
        devices_.push_back(device);
      });
    }
  }

  void list_gpus_by_nvml() {
    for (const Monitor::Known& known : monitor_.known()) {
      Gpu gpu{.index = known.index, .uuid = known.uuid, .address = known.address};
      gpu.name = known.device.text(platform_.nvml.get_name);
      int major = 0;
      int minor = 0;
      if (platform_.nvml.get_compute_capability(known.device.handle(), &major, &minor).ok())
        gpu.compute_capability = major * 10 + minor;
      found_.machine.gpus.push_back(gpu);
    }
  }

  std::optional<bool> supports_dma_buf() const {
    if (devices_.empty()) return std::nullopt;
    // A driver before CUDA 11.7 does not know the attribute.
    int supported = 0;
    return cuda_
               .device_get_attribute(&supported, cu::attribute::dma_buf_supported, devices_.front())
               .ok() &&
           supported != 0;
  }

  void complete(Gpu& gpu) {
    if (const Monitor::Known* known = monitor_.find(gpu)) {
      gpu.nvml_index = known->index;
      describe_device(known->device, gpu);
      describe_links(known->device, *platform_.host, gpu);
    }
    describe_place(*platform_.host, gpu);
    gpu.state = monitor_.state(gpu, Moment::before);
  }

  void find_peers() {
    const std::vector<Gpu>& gpus = found_.machine.gpus;
    for (std::size_t from = 0; from < devices_.size(); ++from) {
      for (std::size_t to = 0; to < devices_.size(); ++to) {
        if (from == to) continue;
        PeerFacts facts{gpus[from].index, gpus[to].index};
        if (int can = 0; cuda_.device_can_access_peer(&can, devices_[from], devices_[to]).ok()) {
          facts.access = can != 0;
          if (can == 0) facts.refusal = refusal_between(monitor_, gpus[from], gpus[to]);
        }
        found_.machine.peers.push_back(facts);
      }
    }
  }

  bool is_in_mig_mode(const Monitor::Known& gpu) const {
    unsigned now = 0;
    unsigned pending = 0;
    return platform_.nvml.get_mig_mode(gpu.device.handle(), &now, &pending).ok() && now != 0;
  }

  void find_unseen() {
    survey_bus(*platform_.host, found_.machine);
    std::vector<UnseenGpu>& unseen = found_.machine.unseen;
    // NVML does not say where a lost GPU was. It is known when only so many are unaccounted for.
    std::vector<UnseenGpu*> candidates;
    for (UnseenGpu& gpu : unseen) {
      const auto known = std::ranges::find(monitor_.known(), gpu.address, &Monitor::Known::address);
      if (known != monitor_.known().end()) {
        gpu.can_link = !is_in_mig_mode(*known);
      } else if (gpu.driver == "nvidia") {
        candidates.push_back(&gpu);
      }
    }
    const auto lost = static_cast<std::size_t>(monitor_.unreachable(found_.machine.gpus));
    if (candidates.size() == lost) {
      for (UnseenGpu* gpu : candidates) gpu->lost = true;
    } else {
      unseen.insert(unseen.end(), lost, {"", "nvidia", true});
    }
  }

  driver::Platform& platform_;
  const cu::Table& cuda_;
  const Monitor& monitor_;
  const std::function<void(const std::string&)>& announce_;
  Discovery found_;
  std::vector<cu::Device> devices_;  ///< one for each GPU that CUDA shows
};

}  // namespace

Discovery discover(driver::Platform& platform, const Monitor& monitor,
                   const std::function<void(const std::string&)>& announce, Source source) {
  return Discoverer(platform, monitor, announce).run(source);
}

}  // namespace gpuvet::discover
