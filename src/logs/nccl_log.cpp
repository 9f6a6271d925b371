#include "logs/nccl_log.hpp"

#include "model/values/text.hpp"

namespace gpuvet::logs {
namespace {

/// No node has more, and a log that claims to must not fill the memory.
constexpr std::size_t most_of_a_kind = 1024;

/// What follows `mark`; empty without it.
std::string_view following(std::string_view text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  return at == std::string_view::npos ? "" : text.substr(at + mark.size());
}

std::string_view up_to_any(std::string_view text, std::string_view ends) {
  return text.substr(0, text.find_first_of(ends));
}

std::optional<int> leading_number(std::string_view text) {
  return parse_number<int>(text.substr(0, text.find_first_not_of("0123456789")));
}

/// "mlx5_0" for "mlx5_0:1/IB", and "mlx4_0:2" for a further port.
std::string port_named(std::string_view word) {
  std::string name(up_to_any(word, ":/"));
  if (const auto port = leading_number(following(word, ":")); port > 1)
    name += ":" + std::to_string(*port);
  return name;
}

std::optional<NcclTransport> transport_named(std::string_view way) {
  // Before 2.13, shared memory is "direct shared memory".
  if (way.starts_with("P2P/")) return NcclTransport::p2p;
  if (way.starts_with("SHM") || way.starts_with("direct shared")) return NcclTransport::shm;
  if (!way.starts_with("NET/")) return std::nullopt;
  return way.starts_with("NET/Socket") ? NcclTransport::sockets : NcclTransport::rdma;
}

}  // namespace

bool speaks_of_nvls(std::string_view message) {
  return std::ranges::any_of(names("NVLS", "nvls.cc", "NVLink SHARP", "cuMulticast"),
                             [&](std::string_view word) { return contains(message, word); });
}

bool NcclLog::read(std::string_view line) {
  if (contains(line, "NCCL INFO ")) line = following(line, "NCCL INFO ");
  line = trim(line);
  return read_route(line) || read_adapters(line) || read_merged_adapter(line) ||
         read_algorithm(line) || read_nvls(line) || read_fact(line);
}

/// "Channel 00/0 : 0[0] -> 1[1] [send] via NET/IB/3/GDRDMA".
bool NcclLog::read_route(std::string_view text) {
  if (!text.starts_with("Channel ") && !text.starts_with("Ring ")) return false;
  const auto from = leading_number(following(text, " : "));
  const auto to = leading_number(following(text, " -> "));
  const std::string_view way = following(text, " via ");
  const auto transport = transport_named(way);
  if (!from || !to || !transport) return false;
  // The receiver's line repeats its sender's, which can be on another node.
  if (contains(text, "[receive]")) return true;

  NcclRoute route{.from = *from, .transport = *transport, .gpu_direct = contains(way, "/GDRDMA")};
  const auto device = leading_number(following(following(way, "NET/"), "/"));
  if (transport == NcclTransport::rdma && device && *device < std::ssize(setup_.adapters))
    route.adapter = setup_.adapters[static_cast<std::size_t>(*device)];
  for (NcclRoute& known : setup_.routes) {
    if (std::tie(known.from, known.transport, known.adapter, known.gpu_direct) !=
        std::tie(route.from, route.transport, route.adapter, route.gpu_direct))
      continue;
    if (!has(known.to, *to) && known.to.size() < most_of_a_kind) known.to.push_back(*to);
    return true;
  }
  route.to = {*to};
  if (setup_.routes.size() < most_of_a_kind) setup_.routes.push_back(std::move(route));
  return true;
}

/// "NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/RoCE [RO]; OOB eth0:10.0.0.1<0>". Up to 2.23, merged
/// ports are "[0]={[0] mlx5_0:1/IB, [1] mlx5_1:1/IB}".
bool NcclLog::read_adapters(std::string_view text) {
  if (!text.starts_with("NET/IB : Using ")) return false;
  bool merging = false;
  std::optional<int> number;
  std::string ports;
  for (std::string_view word : split(up_to_any(text, ";"), ' ')) {
    if (!merging) {
      number = word.starts_with('[') ? leading_number(word.substr(1)) : std::nullopt;
      if (!number) continue;
      word = following(word, "]");
      merging = word.starts_with("={");
      ports.clear();
    }
    if (contains(word, "/")) ports.append(ports.empty() ? "" : "+").append(port_named(word));
    merging = merging && !word.ends_with('}');
    if (!merging) name_adapter(number, ports);
  }
  return true;
}

/// From 2.24 on, "NET/IB : Made virtual device [8] name=mlx5_0+mlx5_1 speed=400000 ndevs=2".
bool NcclLog::read_merged_adapter(std::string_view text) {
  const std::string_view ports = up_to_any(following(text, "] name="), " ");
  if (!text.starts_with("NET/IB : Made virtual device [") || !contains(ports, "+")) return false;
  name_adapter(leading_number(following(text, "[")), ports);
  return true;
}

void NcclLog::name_adapter(std::optional<int> number, std::string_view ports) {
  const auto place = static_cast<std::size_t>(number.value_or(-1));
  if (place >= most_of_a_kind) return;
  setup_.adapters.resize(std::max(setup_.adapters.size(), place + 1));
  setup_.adapters[place] = ports;
}

/// "AllReduce: 1024 Bytes -> Algo RING proto LL". Before 2.24 both are numbers.
bool NcclLog::read_algorithm(std::string_view text) {
  constexpr auto numbered =
      names("tree", "ring", "collnet_direct", "collnet_chain", "nvls", "nvls_tree", "pat");
  const std::string_view word = up_to_any(following(text, " Bytes -> Algo "), " ");
  if (word.empty()) return false;
  const auto number = parse_number<std::size_t>(word);
  algorithm_ = number && *number < numbered.size() ? numbered[*number] : lower_case(word);
  return true;
}

bool NcclLog::read_nvls(std::string_view text) {
  if (text.starts_with("NVLS multicast support is ")) {
    setup_.nvls_offered = !contains(text, " is not ");
    return true;
  }
  // Some releases say this in passing, and go on without NVLS.
  const std::size_t refusal = text.find("Failed to bind NVLink SHARP");
  if (refusal == std::string_view::npos) return false;
  setup_.nvls_error = text.substr(refusal, 300);
  return true;
}

bool NcclLog::read_fact(std::string_view text) {
  if (text.starts_with("Using network ")) {
    setup_.network = following(text, "Using network ");
  } else if (text.starts_with("NCCL version ")) {
    setup_.version = up_to_any(following(text, "NCCL version "), "+ ");
  } else if (contains(text, " coll channels, ") && leading_number(text)) {
    setup_.channels = leading_number(text);
  } else if (text.starts_with("comm ") || contains(text, " comm ")) {
    if (!contains(text, " - Init COMPLETE")) return false;
    setup_.started = true;
  } else if (text.starts_with("NCCL_") && contains(text, " set by environment to ")) {
    std::string_view value = following(text, " set by environment to ");
    if (value.ends_with('.')) value.remove_suffix(1);
    if (setup_.settings.size() < most_of_a_kind)
      setup_.settings[std::string(up_to_any(text, " "))] = value;
  } else {
    return false;
  }
  return true;
}

}  // namespace gpuvet::logs
