#pragma once

// The files under /sys and /proc of a simulated machine.

#include "sim/pci_bus.hpp"
#include "sim/world.hpp"

namespace gpuvet::sim {

class Sysfs {
 public:
  explicit Sysfs(const World& world);

  std::optional<std::string> read(const std::string& path) const;
  std::vector<std::string> list(const std::string& path) const;
  std::optional<std::string> resolve(const std::string& path) const;

 private:
  /// A folder, unless it has one of these.
  struct Node {
    std::function<std::string()> content;
    std::string target;
  };

  Node& add(const std::string& path);
  void add_file(const std::string& path, const std::string& line);
  void add_link(const std::string& path, const std::string& target);
  void add_device(const PciDevice& device, int group);
  /// A number that is `step` higher at each reading.
  void add_counter(const std::string& path, const std::string& label, int start, int step);
  void add_nic(const std::string& device_folder, int nic);
  void add_host();

  const World& world_;
  std::map<std::string, Node> nodes_;
};

}  // namespace gpuvet::sim
