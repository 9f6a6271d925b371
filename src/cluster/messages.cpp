#include "cluster/messages.hpp"

#include "model/json.hpp"
#include "model/json/fields.hpp"

namespace gpuvet::cluster {

GPUVET_JSON_FIELDS(Handshake, host, identity, error)
GPUVET_JSON_FIELDS(Obstacle, check, reason)
GPUVET_JSON_FIELDS(NodeResult, report, obstacles, hca_list)
GPUVET_JSON_FIELDS(Assignment, ranks, gpus, uuids, hosts, ports, scale, checks, rdma, network_only,
                   patient)
GPUVET_JSON_FIELDS(PairTests, of_rails, of_gpus)
GPUVET_JSON_FIELDS(RoundOrder, round, assignment, closing, over, done)

std::string encode(const Handshake& greeting) { return json::line_of(greeting); }
std::string encode(const NodeResult& result) { return json::line_of(result); }
std::string encode(const RoundOrder& order) { return json::line_of(order); }
std::string encode(const Observations& seen) { return json::line_of(seen); }
void decode(std::string_view text, Handshake& greeting) { json::read(text, greeting); }
void decode(std::string_view text, NodeResult& result) { json::read(text, result); }
void decode(std::string_view text, RoundOrder& order) { json::read(text, order); }
void decode(std::string_view text, Observations& seen) { json::read(text, seen); }

}  // namespace gpuvet::cluster
