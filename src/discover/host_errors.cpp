// What Linux has counted on the bus and in the host's memory, and how the bridges are set.

#include <set>

#include "discover/pci_device.hpp"

namespace gpuvet::discover {
namespace {

/// The last line of such a file is "TOTAL_ERR_COR 3".
std::optional<std::uint64_t> aer_total(const PciDevice& device, std::string_view file) {
  const std::string text = device.text(file);
  if (!contains(text, "TOTAL_ERR_")) return std::nullopt;
  return parse_number<std::uint64_t>(split(text, ' ').back());
}

/// Empty when the extended capabilities may not be read.
std::optional<bool> redirects(const PciDevice& bridge) {
  constexpr std::uint32_t acs_capability = 0x000D;
  constexpr std::uint32_t request_redirect = 0x4U << 16U;  // in the word after the header
  constexpr int most_capabilities = 64;
  std::size_t offset = 0x100;
  for (int count = 0; offset >= 0x100 && count < most_capabilities; ++count) {
    const auto header = bridge.config_word(offset);
    if (!header) return std::nullopt;
    if ((*header & 0xFFFFU) == acs_capability)
      return (bridge.config_word(offset + 4).value_or(0) & request_redirect) != 0;
    offset = *header >> 20U & 0xFFCU;
  }
  return false;
}

}  // namespace

std::optional<bool> acs_redirects(driver::Host& host, const Machine& machine) {
  std::optional<bool> any;
  for (const Gpu& gpu : machine.gpus) {
    for (const PcieHop& hop : gpu.state.pcie_path) {
      const auto own = redirects(PciDevice(host, hop.address));
      if (own != false) return own;
      any = false;
    }
  }
  return any;
}

void count_host_errors(driver::Host& host, const Machine& machine, HostState& state) {
  std::set<std::string> addresses;
  const auto add_path = [&](const std::string& address, const std::vector<PcieHop>& path) {
    if (!address.empty()) addresses.insert(address);
    for (const PcieHop& hop : path) addresses.insert(hop.address);
  };
  for (const Gpu& gpu : machine.gpus) add_path(gpu.address, gpu.state.pcie_path);
  for (const Nic& nic : machine.nics) add_path(nic.address, nic.pcie_path);
  for (const std::string& address : addresses) {
    const PciDevice device(host, address);
    const auto correctable = aer_total(device, "aer_dev_correctable");
    if (!correctable) continue;
    state.aer[address] = {*correctable, aer_total(device, "aer_dev_nonfatal").value_or(0) +
                                            aer_total(device, "aer_dev_fatal").value_or(0)};
  }

  const std::string controllers = "/sys/devices/system/edac/mc";
  for (const std::string& controller : host.list(controllers)) {
    const auto add = [&](std::optional<std::uint64_t>& sum, std::string_view file) {
      const std::string text =
          host.read(fmt::format("{}/{}/{}", controllers, controller, file)).value_or("");
      if (const auto count = parse_number<std::uint64_t>(trim(text)))
        sum = sum.value_or(0) + *count;
    };
    add(state.memory_corrected, "ce_count");
    add(state.memory_uncorrected, "ue_count");
  }
}

}  // namespace gpuvet::discover
