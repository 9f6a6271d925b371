// The words are those of drivers/pci/pcie/aer.c, drivers/iommu and drivers/edac in Linux.

#include "logs/kernel_lines.hpp"

#include "model/values/text.hpp"

namespace gpuvet::logs {
namespace {

constexpr KnownError uncorrectable_pcie{
    0,
    "",
    Code::pcie_errors,
    Severity::fail,
    "A PCIe link had an error that it could not correct, so data or a command was lost.",
    "power-cycle, and reseat the device and its riser or cable. If it recurs, have the machine "
    "serviced."};
constexpr KnownError correctable_pcie{0,
                                      "",
                                      Code::pcie_errors,
                                      Severity::info,
                                      "A PCIe link corrected an error by sending a packet again.",
                                      "nothing, unless the count keeps rising."};
constexpr KnownError blocked_transfer{
    0,
    "",
    Code::iommu_fault,
    Severity::warn,
    "The IOMMU refused a device's access to memory. Peer copies and GPUDirect do that when it "
    "translates.",
    "run `gpuvet check --only peer`, and on bare metal boot with iommu=pt."};
constexpr KnownError bad_host_memory{
    0,
    "",
    Code::host_memory_errors,
    Severity::fail,
    "The host's memory had an error that ECC could not correct.",
    "find the module in the BMC's event log, and have it replaced."};

constexpr KnownError unassigned_bar{
    0,
    "",
    Code::gpu_missing,
    Severity::info,
    no_bar_cause,
    "nothing if every GPU starts, since Linux often finds room on a "
    "later try. Otherwise turn on Above 4G Decoding in the BIOS."};

/// The fabric manager's own line for an SXid.
std::optional<LoggedError> read_switch_error(std::string_view line) {
  const std::size_t start = line.find("detected nvswitch ");
  const std::size_t end = line.find("fatal error ", start);
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view rest = line.substr(end + std::string_view("fatal error ").size());
  return LoggedError{&switch_error(says_fatal(line)), LogSource::sxid,
                     parse_number<int>(rest.substr(0, rest.find(' '))).value_or(0),
                     first_address(rest).substr(0, device_address_length)};
}

std::optional<LoggedError> read_aer(std::string_view line) {
  const bool summary = contains(line, "aer: ") && contains(line, " received");
  // The last is what Linux logs where the firmware handles errors first.
  const bool uncorrectable =
      contains(line, "aer: can't recover") || contains(line, "dpc: containment event") ||
      contains(line, "aer: device recovery failed") || contains(line, "aer: aer_uncor_severity");
  if (!summary && !uncorrectable && !contains(line, "pcie bus error: severity="))
    return std::nullopt;
  // A root port's summary ends with the device that it heard from.
  const std::string address = first_address(summary ? line.substr(line.find(" received")) : line);
  return LoggedError{&pcie_error(!uncorrectable && !contains(line, "uncorrect")), LogSource::aer, 0,
                     address};
}

}  // namespace

std::string first_address(std::string_view text) {
  const auto fits = [&](std::size_t at, std::string_view form) {
    return std::ranges::equal(form, text.substr(at, form.size()), [](char wanted, char letter) {
      return wanted == 'x' ? std::isxdigit(static_cast<unsigned char>(letter)) != 0
                           : letter == wanted;
    });
  };
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (fits(at, "xxxx:xx:xx.x")) return std::string(text.substr(at, 12));
    // A time of day has the same form, but no bracket or equals sign before it.
    if (fits(at, "[xx:xx.x]") || fits(at, "=xx:xx.x"))
      return "0000:" + std::string(text.substr(at + 1, 7));
  }
  return {};
}

const KnownError& pcie_error(bool correctable) {
  return correctable ? correctable_pcie : uncorrectable_pcie;
}
const KnownError& host_memory_error() { return bad_host_memory; }

std::optional<LoggedError> read_kernel_line(std::string_view line) {
  if (auto aer = read_aer(line)) return aer;
  if (auto of_switch = read_switch_error(line)) return of_switch;
  // Windows for I/O ports and option ROMs go unassigned on most large servers, and are not used.
  if (contains(line, "failed to assign") && contains(line, " bar ") &&
      contains(line, "64bit pref") && !contains(line, "vf bar"))
    return LoggedError{&unassigned_bar, LogSource::library, 0, first_address(line)};
  if ((contains(line, "dmar: [dma ") && contains(line, "fault")) || contains(line, "io_page_fault"))
    return LoggedError{&blocked_transfer, LogSource::iommu, 0, first_address(line)};
  if ((contains(line, "edac mc") && contains(line, " ue ")) ||
      contains(line, "uncorrected hardware memory error"))
    return LoggedError{&bad_host_memory, LogSource::host_memory};
  return std::nullopt;
}

}  // namespace gpuvet::logs
