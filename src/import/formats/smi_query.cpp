// nvidia-smi -q. Pasting loses its indentation, so a field is known by the last known heading
// above it.

#include <fmt/format.h>

#include "import/formats.hpp"
#include "import/text/words.hpp"

namespace gpuvet::importer {
namespace {

/// The fields of one GPU. Under each heading, the first of a name counts.
class SmiFields {
 public:
  void read(std::string_view line) {
    constexpr auto headings =
        names("MIG Mode", "PCIe Generation", "Link Width", "FB Memory Usage",
              "Conf Compute Protected Memory Usage", "Utilization", "ECC Mode", "Ecc Mode",
              "Volatile", "Single Bit", "Double Bit", "Aggregate", "Retired Pages", "Remapped Rows",
              "Clocks", "Applications Clocks", "Max Clocks", "Fabric", "Clocks Event Reasons",
              "Clocks Throttle Reasons", "Clocks Event Reasons Counters");
    if (has(headings, line)) {
      // Lifetime error counts repeat the headings of those since the driver was loaded.
      if (heading_ == "Aggregate" && line.ends_with(" Bit")) return;
      heading_ = line == "Ecc Mode" ? "ECC Mode" : line;
      // MIG instances list their own memory before the GPU does.
      if (line == "FB Memory Usage") fields_.erase(heading_);
      return;
    }
    if (!contains(line, ": ")) return;
    const std::string_view name = trim(take_until(line, ": "));
    if (line == "GPU is lost") lost_ = true;
    constexpr std::size_t most_fields = 2000;
    for (const std::string_view heading : {heading_, std::string_view()}) {
      if (fields_[heading].size() < most_fields) fields_[heading].try_emplace(name, line);
    }
  }

  /// The first of the `spellings` that has a value, under `heading` or, with "", anywhere.
  std::string_view text(std::string_view heading,
                        std::initializer_list<std::string_view> spellings) const {
    const auto section = fields_.find(heading);
    if (section == fields_.end()) return {};
    for (const std::string_view name : spellings) {
      const auto found = section->second.find(name);
      if (found != section->second.end() &&
          !has(names("N/A", "Unknown Error", "GPU is lost"), found->second))
        return found->second;
    }
    return {};
  }

  /// A figure that lacks its `unit` was cut.
  template <class Number = int>
  std::optional<Number> number(std::string_view heading,
                               std::initializer_list<std::string_view> spellings,
                               std::string_view unit = "") const {
    std::string_view value = text(heading, spellings);
    if (!value.ends_with(unit)) return std::nullopt;
    const auto figure = parse_figure(trim(value.substr(0, value.size() - unit.size())));
    return figure ? std::optional(static_cast<Number>(std::min(*figure, 1e9))) : std::nullopt;
  }

  std::optional<bool> flag(std::string_view heading,
                           std::initializer_list<std::string_view> spellings) const {
    const std::string_view value = text(heading, spellings);
    if (has(names("Enabled", "Yes", "Active"), value)) return true;
    if (has(names("Disabled", "No", "Not Active"), value)) return false;
    return std::nullopt;
  }

  bool lost() const { return lost_; }

 private:
  std::string_view heading_;
  std::map<std::string_view, std::map<std::string_view, std::string_view>> fields_;
  bool lost_ = false;
};

std::optional<PcieLink> smi_link(const SmiFields& fields, std::string_view name) {
  const auto generation = fields.number("PCIe Generation", {name});
  const auto lanes = fields.number("Link Width", {name}, "x");
  if (generation < 1 || generation > 7 || lanes < 1 || lanes > 32) return std::nullopt;
  return PcieLink{*generation, *lanes};
}

std::optional<std::uint64_t> smi_slowdowns(const SmiFields& fields) {
  constexpr std::array<std::pair<std::string_view, std::uint64_t>, 6> reasons{
      {{"Idle", slowdown::idle},
       {"SW Power Cap", slowdown::power_cap},
       {"HW Slowdown", slowdown::hardware},
       {"SW Thermal Slowdown", slowdown::software_thermal},
       {"HW Thermal Slowdown", slowdown::hardware_thermal},
       {"HW Power Brake Slowdown", slowdown::power_brake}}};
  std::optional<std::uint64_t> bits;
  for (const auto& [name, bit] : reasons) {
    if (const auto active = fields.flag("", {name})) bits = bits.value_or(0) | (*active ? bit : 0);
  }
  return bits;
}

template <class Number>
std::optional<Number> sum_of_known(std::initializer_list<std::optional<Number>> parts) {
  std::optional<Number> sum;
  for (const auto& part : parts) {
    if (part) sum = sum.value_or(0) + *part;
  }
  return sum;
}

std::optional<Bytes> smi_memory(const SmiFields& fields, std::string_view name) {
  const auto count = fields.number<std::uint64_t>("FB Memory Usage", {name}, "MiB");
  return count ? std::optional(mib(*count)) : std::nullopt;
}

void read_smi_state(const SmiFields& fields, GpuState& state) {
  state.lost = fields.lost();
  state.pcie = smi_link(fields, "Current");
  state.slowdowns = smi_slowdowns(fields);
  state.performance_state = parse_index(after(fields.text("", {"Performance State"}), "P"));
  state.sm_clock_mhz = fields.number("Clocks", {"SM"}, "MHz");
  state.memory_clock_mhz = fields.number("Clocks", {"Memory"}, "MHz");
  state.temperature_c = fields.number("", {"GPU Current Temp"}, "C");
  state.power_w = fields.number<double>(
      "", {"Power Draw", "Average Power Draw", "Instantaneous Power Draw"}, "W");
  state.utilisation = fields.number("Utilization", {"Gpu", "GPU"}, "%");
  state.memory_used = smi_memory(fields, "Used");
  const auto count = [&](std::string_view heading, std::string_view name) {
    return fields.number<std::uint64_t>(heading, {name});
  };
  state.errors.pcie_replays =
      fields.number<std::uint64_t>("", {"Replays Since Reset", "Replays since reset"});
  state.errors.ecc_corrected =
      sum_of_known({count("Volatile", "SRAM Correctable"), count("Volatile", "DRAM Correctable"),
                    count("Single Bit", "Total")});
  state.errors.ecc_uncorrected = sum_of_known(
      {count("Volatile", "SRAM Uncorrectable"), count("Volatile", "SRAM Uncorrectable Parity"),
       count("Volatile", "SRAM Uncorrectable SEC-DED"), count("Volatile", "DRAM Uncorrectable"),
       count("Double Bit", "Total")});
}

Fabric smi_fabric(const SmiFields& fields) {
  const std::string_view state = fields.text("Fabric", {"State"});
  const std::string_view status = fields.text("Fabric", {"Status"});
  if (state == "Not Started") return Fabric::not_started;
  if (state == "In Progress") return Fabric::in_progress;
  if (state != "Completed" || status.empty()) return Fabric::unknown;
  if (status == "Success") return Fabric::ready;
  return std::string_view("Success").starts_with(status) ? Fabric::unknown : Fabric::failed;
}

void read_smi_modes(const SmiFields& fields, Gpu& gpu) {
  gpu.mig = fields.flag("MIG Mode", {"Current"});
  gpu.ecc = fields.flag("ECC Mode", {"Current"});
  gpu.persistence = fields.flag("", {"Persistence Mode"});
  gpu.display = fields.flag("", {"Display Active"});
  gpu.fabric = smi_fabric(fields);
  const std::string mode =
      lower_case(fields.text("", {"Virtualization Mode", "Virtualization mode"}));
  if (mode == "none") gpu.virtualisation = Virtualisation::none;
  if (mode == "pass-through") gpu.virtualisation = Virtualisation::passthrough;
  if (mode == "vgpu") gpu.virtualisation = Virtualisation::vgpu;
  const std::string_view compute = fields.text("", {"Compute Mode"});
  if (compute == "Default") gpu.compute_mode = ComputeMode::shared;
  if (compute.starts_with("Exclusive")) gpu.compute_mode = ComputeMode::exclusive;
  if (compute == "Prohibited") gpu.compute_mode = ComputeMode::prohibited;
}

void read_smi_gpu(const SmiFields& fields, Gpu& gpu) {
  gpu.name = fields.text("", {"Product Name"});
  gpu.uuid = fields.text("", {"GPU UUID"});
  gpu.serial = fields.text("", {"Serial Number"});
  gpu.part_number = fields.text("", {"Board Part Number"});
  gpu.vbios = fields.text("", {"VBIOS Version"});
  gpu.module_id = fields.number("", {"Module Id", "Module ID"});
  const std::string_view id = after(fields.text("", {"Device Id", "Device ID"}), "0x");
  if (id.size() == 8) gpu.device_id = parse_number<std::uint32_t>(id.substr(0, 4), 16);
  gpu.memory = smi_memory(fields, "Total");
  gpu.max_sm_clock_mhz = fields.number("Max Clocks", {"SM"}, "MHz");
  gpu.max_memory_clock_mhz = fields.number("Max Clocks", {"Memory"}, "MHz");
  gpu.power_limit_w = fields.number<double>(
      "", {"Enforced Power Limit", "Power Limit", "Current Power Limit"}, "W");
  gpu.default_power_limit_w = fields.number<double>("", {"Default Power Limit"}, "W");
  gpu.pcie_maximum = smi_link(fields, "Max");
  gpu.pcie_device_generation = fields.number("PCIe Generation", {"Device Max"});
  gpu.repair_pending = fields.flag("Remapped Rows", {"Pending"});
  if (!gpu.repair_pending)
    gpu.repair_pending = fields.flag("Retired Pages", {"Pending Page Blacklist", "Pending"});
  gpu.repair_failed = fields.flag("Remapped Rows", {"Remapping Failure Occurred"});
  gpu.remapped_rows = sum_of_known({fields.number("Remapped Rows", {"Correctable Error"}),
                                    fields.number("Remapped Rows", {"Uncorrectable Error"})});
  read_smi_modes(fields, gpu);
  read_smi_state(fields, gpu.state);
}

class SmiQueryReader {
 public:
  explicit SmiQueryReader(Pieces& pieces) : pieces_(pieces) {}

  void read(std::string_view line) {
    std::string_view rest = line;
    const std::string address =
        take(rest, "GPU ") && contains(rest, ".") ? parse_address(rest) : "";
    if (contains(line, "=NVSMI LOG=")) {
      finish();
      announced_ = true;
    } else if (!address.empty()) {
      if (has(addresses_, address)) finish();
      end_gpu();
      addresses_.push_back(address);
    } else if (!ended_) {
      (addresses_.empty() ? head_ : fields_).read(line);
      ended_ = !addresses_.empty() && (line == "Processes" || line.starts_with("Processes :"));
    }
  }

  void finish() {
    end_gpu();
    if (announced_ || !addresses_.empty()) {
      piece_.machine.driver_version = head_.text("", {"Driver Version", "KMD Version"});
      piece_.machine.cuda_version =
          parse_cuda_version(head_.text("", {"CUDA Version", "CUDA UMD Version"}));
      const auto attached = head_.number<std::size_t>("", {"Attached GPUs"}).value_or(1);
      if (addresses_.size() == 1 && attached > 1) {
        piece_.note_early_end(fmt::format("{} of the {} GPUs", attached - 1, attached));
      } else if (addresses_.size() < attached) {
        piece_.leave_unjudged(
            Check::driver,
            fmt::format(
                "the output of nvidia-smi -q shows {} of {}: it was cut off, or run with -i",
                addresses_.size(), counted(attached, "GPU")));
      }
      pieces_.add(std::move(piece_));
    }
    piece_ = {tool, Numbering::smi};
    addresses_.clear();
    head_ = {};
    announced_ = false;
  }

 private:
  static constexpr const char* tool = "nvidia-smi -q";

  void end_gpu() {
    if (addresses_.size() > piece_.gpus.size()) {
      Gpu& gpu = piece_.gpu(static_cast<int>(piece_.gpus.size()));
      gpu.address = addresses_.back();
      read_smi_gpu(fields_, gpu);
      if (fields_.number("Conf Compute Protected Memory Usage", {"Total"}, "MiB") > 0)
        piece_.machine.confidential = true;
      // With -d there are only some sections, and no name.
      const bool whole = ended_ || gpu.max_memory_clock_mhz || gpu.name.empty();
      if (!whole) piece_.mark_cut(Check::driver, "in GPU " + gpu.address);
    }
    fields_ = {};
    ended_ = false;
  }

  Pieces& pieces_;
  Piece piece_{tool, Numbering::smi};
  std::vector<std::string> addresses_;
  SmiFields head_;
  SmiFields fields_;
  bool announced_ = false;
  bool ended_ = false;  ///< the GPU's last field has passed
};

}  // namespace

void read_smi_query(std::string_view lines, Pieces& pieces) {
  SmiQueryReader reader(pieces);
  while (!lines.empty()) reader.read(take_line(lines));
  reader.finish();
}

}  // namespace gpuvet::importer
