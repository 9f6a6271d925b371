#include "comm/rdma/messages.hpp"

#include "model/json.hpp"
#include "model/json/fields.hpp"

namespace gpuvet::rdma {

GPUVET_JSON_FIELDS(Endpoint, queue_pair, lid, gid, mtu, memory, key)
GPUVET_JSON_FIELDS(Order, verb, rails, ports, endpoints, direction, small, seed, timeout)
GPUVET_JSON_FIELDS(PortReply, obstacle, error, endpoint, registration, refusal, time, wrong, state)
GPUVET_JSON_FIELDS(Reply, ports)

std::string encode(const Order& order) { return json::line_of(order); }
std::string encode(const Reply& reply) { return json::line_of(reply); }
Order decode_order(std::string_view line) { return json::parse<Order>(line); }
Reply decode_reply(std::string_view line) { return json::parse<Reply>(line); }

}  // namespace gpuvet::rdma
