#include "comm/nccl/messages.hpp"

#include "model/json.hpp"
#include "model/json/fields.hpp"

namespace gpuvet::nccl {

GPUVET_JSON_FIELDS(Mode, reach, without_nvls, without_mnnvl)
GPUVET_JSON_FIELDS(Order, verb, size, rank, ranks, uuid, mode, timeout, id, small_buffers,
                   without_cumem_host, metric, iterations, seed)
GPUVET_JSON_FIELDS(Reply, id, room, time, wrong, algorithm, setup)

std::string encode(const Order& order) { return json::line_of(order); }
std::string encode(const Reply& reply) { return json::line_of(reply); }
Order decode_order(std::string_view line) { return json::parse<Order>(line); }
Reply decode_reply(std::string_view line) { return json::parse<Reply>(line); }

}  // namespace gpuvet::nccl
