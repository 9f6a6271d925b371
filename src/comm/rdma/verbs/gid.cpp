#include "comm/rdma/verbs/gid.hpp"

#include <arpa/inet.h>

#include "model/values/text.hpp"

namespace gpuvet::rdma {
namespace {

/// The addresses whose first `bits` are those of `start`.
struct Subnet {
  std::array<std::uint8_t, 16> start{};
  std::size_t bits = 0;

  bool holds(const GidEntry& gid) const {
    for (std::size_t bit = 0; bit < bits; ++bit) {
      if (((start.at(bit / 8) ^ gid.address.at(bit / 8)) & (0x80 >> bit % 8)) != 0) return false;
    }
    return true;
  }
};

/// A GID holds an IPv4 address as ::ffff:a.b.c.d.
constexpr Subnet any_ipv4{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF}, 96};
constexpr Subnet link_local{{0xFE, 0x80}, 64};
constexpr Subnet unused_entry{{}, 128};

std::string text_of_setting(const NcclSettings& settings, const std::string& name) {
  const auto found = settings.find(name);
  return found == settings.end() ? "" : found->second;
}

/// From "10.1.0.0/16". NCCL ignores a range that it cannot read.
Subnet parse_subnet(std::string_view text, bool ipv6) {
  const std::vector<std::string_view> parts = split(text, '/');
  Subnet subnet = ipv6 ? Subnet{} : any_ipv4;
  const auto bits = parse_number<std::uint8_t>(parts.back());
  if (parts.size() != 2 || !bits || subnet.bits + *bits > 128 ||
      inet_pton(ipv6 ? AF_INET6 : AF_INET, std::string(parts.front()).c_str(),
                &subnet.start.at(subnet.bits / 8)) != 1)
    return {};
  subnet.bits += *bits;
  return subnet;
}

}  // namespace

std::optional<int> number_of_setting(const NcclSettings& settings, const std::string& name) {
  const std::string text = text_of_setting(settings, name);
  const auto number =
      text.starts_with("0x") ? parse_number<int>(text.substr(2), 16) : parse_number<int>(text);
  return number >= 0 ? number : std::nullopt;
}

int choose_gid(std::span<const GidEntry> table, const NcclSettings& settings) {
  if (const auto given = number_of_setting(settings, "NCCL_IB_GID_INDEX")) return *given;
  const bool ipv6 = text_of_setting(settings, "NCCL_IB_ADDR_FAMILY") == "AF_INET6";
  const Subnet range = parse_subnet(text_of_setting(settings, "NCCL_IB_ADDR_RANGE"), ipv6);
  const int version = number_of_setting(settings, "NCCL_IB_ROCE_VERSION_NUM").value_or(2);

  const auto fit = [&](const GidEntry& gid) {
    if (unused_entry.holds(gid) || link_local.holds(gid) || any_ipv4.holds(gid) == ipv6 ||
        !range.holds(gid))
      return 0;
    return gid.roce_version == version ? 2 : 1;
  };
  return static_cast<int>(std::ranges::max_element(table, {}, fit) - table.begin());
}

}  // namespace gpuvet::rdma
