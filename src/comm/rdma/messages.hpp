#pragma once

// What the exercise and the ports of one node say to each other. Between nodes each is a line of
// JSON.

#include "comm/rdma/port.hpp"
#include "model/rdma.hpp"

namespace gpuvet::rdma {

enum class Verb {
  none,
  open,      ///< close all ports, open these, and register a source and a target for each
  connect,   ///< to those endpoints
  fill,      ///< write the pattern into the source
  transfer,  ///< write the source to the far target, or read the far source into the target
  verify,    ///< check every word of the target
  count,     ///< read the port's state and error counters
};
constexpr auto names_of(Verb) {
  return names("none", "open", "connect", "fill", "transfer", "verify", "count");
}

struct Order {
  Verb verb = Verb::none;
  std::vector<int> rails;  ///< the ports that it is for, by their place in the order to open

  std::vector<RdmaPort> ports;      ///< to open, one for each of `rails`
  std::vector<Endpoint> endpoints;  ///< to connect to, likewise
  Direction direction = Direction::push;
  bool small = false;  ///< a few small messages one after another, in place of one large one
  std::uint32_t seed = 0;
  Seconds timeout{};
};

/// How a port reaches its buffers.
enum class Registration { host, dma_buf, peermem };
constexpr auto names_of(Registration) { return names("host memory", "dma-buf", "nvidia-peermem"); }

struct PortReply {
  std::string obstacle;  ///< why the port cannot be set up
  std::string error;     ///< why its connection or its transfer failed
  Endpoint endpoint;
  Registration registration = Registration::host;
  std::string refusal;  ///< why GPU memory could not be registered
  Seconds time{};       ///< of the large message, or the median of the small ones
  std::optional<Defect> wrong;
  NicState state;
};

struct Reply {
  std::vector<PortReply> ports;  ///< one for each of the order's `rails`
};

std::string encode(const Order& order);
std::string encode(const Reply& reply);
// These throw UsageError.
Order decode_order(std::string_view line);
Reply decode_reply(std::string_view line);

}  // namespace gpuvet::rdma
