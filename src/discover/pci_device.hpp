#pragma once

#include <fmt/format.h>

#include <cstring>

#include "discover/sysfs.hpp"
#include "model/values/text.hpp"

namespace gpuvet::discover {

constexpr std::string_view pci_devices = "/sys/bus/pci/devices";

/// One device's folder in sysfs.
class PciDevice {
 public:
  PciDevice(driver::Host& host, const std::string& address)
      : host_(host), folder_(fmt::format("{}/{}", pci_devices, address)) {}

  std::string text(std::string_view name) const {
    return std::string(trim(host_.read(fmt::format("{}/{}", folder_, name)).value_or("")));
  }

  std::optional<unsigned> hex(std::string_view name) const {
    const std::string digits = text(name);
    if (!digits.starts_with("0x")) return std::nullopt;
    return parse_number<unsigned>(digits.substr(2), 16);
  }

  /// `which` is "current" or "max". A link that is down or asleep reads as speed "Unknown", or as
  /// width 0, 63 or 255.
  std::optional<PcieLink> link(std::string_view which) const {
    constexpr std::array transfers{2.5, 5.0, 8.0, 16.0, 32.0, 64.0, 128.0};
    const std::string speed = text(fmt::format("{}_link_speed", which));
    const auto rate = parse_number<double>(split(speed, ' ').front());
    const auto lanes = parse_number<int>(text(fmt::format("{}_link_width", which)));
    const auto* const found = std::find(transfers.begin(), transfers.end(), rate.value_or(0));
    if (found == transfers.end() || !lanes || *lanes < 1 || *lanes > 32) return std::nullopt;
    return PcieLink{static_cast<int>(found - transfers.begin()) + 1, *lanes};
  }

  /// The folders on the way to the device, from the outermost.
  std::vector<std::string> ancestors() const {
    const std::string path = host_.resolve(folder_).value_or("");
    const auto parts = split(path, '/');
    return {parts.begin(), parts.end() - 1};
  }

  /// The host bridge above it: "pci0000:16".
  std::string root() const {
    std::string found;
    for (const std::string& name : ancestors()) {
      if (name.starts_with("pci") && contains(name, ":")) found = name;
    }
    return found;
  }

  std::optional<int> numa_node() const {
    const auto node = parse_number<int>(text("numa_node"));
    return node >= 0 ? node : std::nullopt;
  }

  /// Of its configuration space. Beyond the first 64 bytes that takes root.
  std::optional<std::uint32_t> config_word(std::size_t offset) const {
    const std::string bytes = host_.read_part(folder_ + "/config", offset, 4);
    if (bytes.size() < 4) return std::nullopt;
    std::uint32_t word = 0;
    std::memcpy(&word, bytes.data(), sizeof word);
    return word;
  }

  std::string driver() const {
    const std::string path = host_.resolve(folder_ + "/driver").value_or("");
    return std::string(split(path, '/').back());
  }

 private:
  driver::Host& host_;
  std::string folder_;
};

}  // namespace gpuvet::discover
